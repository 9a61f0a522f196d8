// A tile whose width is no multiple of 128 may begin in one scale block of B and end in another.
#pragma once

#include "steps/07_promotion/promotion.cuh"

// Where the scale changes differs from tile to tile, but a register's number must be a constant.
// So the tile is cut into equal runs of columns, none of which can straddle, and each has a scale:
//
//     scale blocks of 128       |       0       |       1       |       2       |
//     tiles of 96, runs of 32   | 0   0   0 | 0   1   1 | 1   1   2 | 2   2   2 |
template <int kColumns>
struct ColumnScales {
  // Tiles and scale blocks both begin on multiples of the largest power of two that divides both.
  static constexpr int kRun = (kColumns | kScaleBlock) & -(kColumns | kScaleBlock);
  static constexpr int kRuns = kColumns / kRun;

  float of_run[kRuns];

  // The scale of register i, counted through all parts of the tile.
  [[nodiscard]] __device__ float of_register(int i) const {
    return of_run[accumulator_column(0, i) / kRun];
  }
};

// From step 13 on, a stage keeps them like this, so that a consumer can load four at once. Every
// load takes shared memory away from the wgmmas for a moment.
template <int kColumns>
struct alignas(ColumnScales<kColumns>::kRuns > 2 ? kChunkBytes : sizeof(float)) AlignedScales
    : ColumnScales<kColumns> {};
