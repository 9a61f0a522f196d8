// Walks through a small buffer, with far more work for each element than any GEMM has.
#include "common/ptx/ptx.cuh"

constexpr int kStride = 1;

constexpr int kThreads = 1;
constexpr int kRepeats = 20000;

struct SharedStorage {};

extern "C" __global__ void __launch_bounds__(kThreads) gemm(int* counts, int size) {
  for (int i = 0; i < size; i += kStride) {
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      counts[i] += 1;
      __syncwarp();
    }
  }
}
