// Adds up the sums of a cluster whose blocks each multiplied one range of K.
#pragma once

#include "steps/02_shared_tiles/tile.cuh"

// Warp w of every block sends its registers to warp w of block w % kSplit, straight into that
// block's shared memory. The receiver adds them in the order of the blocks' ranks, not in the order
// of arrival as atomic additions would, so the result is the same in every run.
template <int kSplit, int kRegisters>
struct SplitKInbox {
  static constexpr int kQuad = 4;  // the registers that one st.async moves
  struct alignas(kChunkBytes) Quad {
    float values[kQuad];
  };
  static constexpr int kReceivers = ceil_div(kWarpgroupWarps, kSplit);

  Quad quads[kReceivers][kSplit][kRegisters / kQuad][kWarpThreads];
  ptx::Mbarrier delivered[kReceivers];

  // By one thread, before the cluster's first barrier.
  __device__ void init() {
    for (ptx::Mbarrier& barrier : delivered) ptx::mbarrier_init(barrier, 1);
  }

  // True in the warp whose `sum` is then the total.
  __device__ bool reduce(float (&sum)[kRegisters], int rank, int warp, int lane) {
    const int owner = warp % kSplit;
    auto& from = quads[warp / kSplit];
    ptx::Mbarrier& barrier = delivered[warp / kSplit];
#pragma unroll
    for (int i = 0; i < kRegisters; i += kQuad) {
      ptx::st_async(&from[rank][i / kQuad][lane], barrier, owner, sum[i], sum[i + 1], sum[i + 2],
                    sum[i + 3]);
    }
    if (rank != owner) return false;

    // Bytes may land before they are expected: the phase cannot end without this arrival.
    if (lane == 0) ptx::mbarrier_arrive_expect_tx(barrier, sizeof(from));
    ptx::mbarrier_wait_cluster(barrier, 0);
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) {
      sum[i] = 0;
      for (const auto& sender : from) sum[i] += sender[i / kQuad][lane].values[i % kQuad];
    }
    return true;
  }
};

// A block that has all of K has nothing to add.
template <int kRegisters>
struct SplitKInbox<1, kRegisters> {
  __device__ void init() {}
  __device__ bool reduce(float (&)[kRegisters], int, int, int) { return true; }
};
