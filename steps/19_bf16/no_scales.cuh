// What a stage holds if a recipe needs no scales in its K loop: the two tiles, and nothing else.
#pragma once

#include "steps/14_grouped_contiguous/main_loop.cuh"

// TMA loads only kLoadedRows of A's tile.
template <Tiling kTiling, int kLoadedRows>
struct NoScales {
  static_assert(kLoadedRows > 0 && kLoadedRows <= kTiling.block_m, "the rows must fit the tile");

  using AScales = Nothing;
  using BScales = Nothing;
  static constexpr int kStageBytes = (kLoadedRows + kTiling.block_n) * kSwizzleBytes;
  static constexpr int kHelpers = 0;

  __device__ void prefetch() const {}
  __device__ void load(auto& /*a_scales*/, auto& /*b_scales*/, Job, int, ptx::Mbarrier&) const {}

  // No load ever reaches these rows of A. Their results are dropped, but a wgmma still reads them.
  __device__ void begin(auto& consumer) const {
    if (kLoadedRows == kTiling.block_m) return;
    constexpr int kRowChunks = kSwizzleBytes / kChunkBytes;
    const int first = max(consumer.warp * kWarpRows, kLoadedRows) * kRowChunks;
    const int end = (consumer.warp + 1) * kWarpRows * kRowChunks;
    for (int chunk = first + consumer.thread % kWarpThreads; chunk < end; chunk += kWarpThreads) {
      for (auto& tile : consumer.shared.a) reinterpret_cast<Chunk*>(tile.bytes)[chunk] = {};
    }
    ptx::fence_proxy_async();
    __syncwarp();
  }
};
