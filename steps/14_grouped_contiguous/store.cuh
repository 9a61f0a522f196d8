// The epilogue of step 13: the sums are rounded to BF16, and leave through a staging tile.
#pragma once

#include "steps/08_tma_store/staging.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/options/output.cuh"

template <typename Layout, int kN, int kStagingColumns, bool kIsFp16 = false>
class Store {
 public:
  struct Arguments {
    const ptx::TensorMap& d_map;
    Destination destination;
    Extent<kN> n;
  };
  using Staging = StagingTile<kStagingColumns, kIsFp16>;

  __device__ Store(Arguments arguments, Staging& staging, int warp)
      : d_{{arguments.destination, arguments.n}, arguments.d_map}, staging_(staging), warp_(warp) {}

  // A warp's 16 rows of the job's tile, from `column` of the tile on. It waits for no other warp.
  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    static_assert(2 * kRegisters % kStagingColumns == 0, "sums are stored in whole rounds");
    const int row = warp_ * kWarpRows;
#pragma unroll
    for (int first = 0; first < 2 * kRegisters; first += kStagingColumns) {
      Layout::store(staging_, &sum[first / 2], d_, {job.row + row, job.column + column + first},
                    job.rows - row);
    }
  }

  __device__ void finish() const { Staging::wait_until_free(); }

 private:
  TileOutput<kN, sizeof(uint16_t), 0> d_;
  Staging& staging_;
  int warp_;
};
