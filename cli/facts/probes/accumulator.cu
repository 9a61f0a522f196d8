// Each thread writes down which elements of the tile its registers hold.
#include "steps/03_wgmma/layout.cuh"

struct Sum {
  int thread;
  int register_number;
  int row;
  int column;
};

extern "C" __global__ void probe(Sum* sums, int registers) {
  const int thread = static_cast<int>(threadIdx.x);
  for (int i = 0; i < registers; ++i) {
    sums[thread * registers + i] = {thread, i, accumulator_row(thread, i),
                                    accumulator_column(thread, i)};
  }
}
