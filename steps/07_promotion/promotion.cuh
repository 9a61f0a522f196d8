// Block scales, and the promotion of a wgmma's short sums into FP32.
#pragma once

#include "steps/03_wgmma/layout.cuh"

// A has a scale for each 1 x 128 of its elements, and B one for each 128 x 128.
constexpr int kScaleBlock = 128;

// The scale of B for `column` of D. A ragged tile may ask for a column past the last.
__device__ inline float load_b_scale(const float* b_scales, int n, int k_blocks, int column,
                                     int k_block) {
  return b_scales[int64_t{min(column, n - 1) / kScaleBlock} * k_blocks + k_block];
}

// A thread's accumulator has two rows, so it needs two of the tile's scales of A.
struct RowScales {
  float upper;
  float lower;

  __device__ RowScales(const float* a_scales, int thread)
      : upper(a_scales[accumulator_row(thread, 0)]), lower(a_scales[accumulator_row(thread, 2)]) {}

  [[nodiscard]] __device__ float of_register(int i) const { return i % 4 < 2 ? upper : lower; }
};
