// The layout of step 13: one A and one B, whose tiles each thread works out for itself.
#pragma once

#include "steps/11_rasterization/scheduler.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/options/extents.cuh"

template <Tiling kTiling, typename Shape>
class Dense {
 public:
  static constexpr bool kHasPadding = false;
  using Queue = Nothing;

  Shape shape;

  // It takes what the layouts with groups take, and needs only the shape.
  __device__ Dense(Shape shape, const int* /*group_table*/, int /*groups*/)
      : shape(shape), scheduler_(shape.m, shape.n) {}

  __device__ void init(Queue& /*queue*/, int /*reading_threads*/) const {}
  __device__ void look_ahead(Queue& /*queue*/) const {}

  // False when the block has had its last job.
  __device__ bool next(Queue& /*queue*/, Job& job) {
    if (!scheduler_.next(job)) return false;
    job.group = job.first_k_block = 0;
    job.rows = kTiling.block_m;
    job.b_row = job.peer_b_row = job.column;
    job.k_blocks = shape.k_blocks();
    job.a_scales = {0, job.row};
    return true;
  }

  // Stores a warp's sums, of which `rows` rows need a result. TMA stops at the edge of D by itself.
  static __device__ void store(auto& staging, const float* sum, auto d, Tile at, int /*rows*/) {
    // The widest tile without a cluster would spill, and so would the largest if M is compiled in.
    constexpr bool kIsWideAndAlone =
        kTiling.block_n == 2 * kScaleBlock && kTiling.cluster_blocks == 1;
    if constexpr (kIsWideAndAlone || Shape::kRows != kArgument) ptx::assume_lane_is_not_negative();
    staging.store(sum, d.map, at.row, at.column);
  }

 private:
  TileScheduler<kTiling.block_m, kTiling.block_n, kTiling.band_tiles, kTiling.cluster_blocks>
      scheduler_;
};
