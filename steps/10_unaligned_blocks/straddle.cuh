// A wgmma whose width does not divide 128 may begin in one scale block of B and end in the next.
#pragma once

#include "steps/07_promotion/promotion.cuh"

// The scales of B for the first and the last of a wgmma's kColumns columns.
template <int kColumns>
struct ColumnScales {
  static_assert(kColumns <= kScaleBlock, "a wider wgmma could reach three scale blocks");
  static constexpr bool kStraddles = kScaleBlock % kColumns != 0;
  // Every wgmma begins on a multiple of kColumns, so a scale block can end only at a multiple of
  // the largest power of two in kColumns. Columns in between need no choice of their own.
  static constexpr int kGrain = kColumns & -kColumns;

  float left;
  float right;

  // The scale of accumulator register i, in a wgmma that begins at `first_column` of D.
  [[nodiscard]] __device__ float of_register(int i, int first_column) const {
    const int column = accumulator_column(0, i) / kGrain * kGrain;
    const int left_columns = kScaleBlock - first_column % kScaleBlock;
    return kStraddles && column > 0 && column >= left_columns ? right : left;
  }
};
