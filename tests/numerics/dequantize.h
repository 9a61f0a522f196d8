// The layout of problem.h written out again, so that the tests do not lean on ScaleLayout.
#pragma once

#include "common/numerics/formats.h"
#include "common/numerics/problem.h"

namespace stepgemm {

inline double a_scale(const Operands& operands, int64_t row, int64_t k) {
  if (operands.recipe == Recipe::kPerTensor) return operands.a_scales.at(0);
  return operands.a_scales.at(k / kScaleBlock * a_scale_stride(operands.shape) + row);
}

inline double b_scale(const Operands& operands, int64_t column, int64_t k) {
  if (operands.recipe == Recipe::kPerTensor) return operands.b_scales.at(0);
  return operands.b_scales.at(column / kScaleBlock * k_blocks(operands.shape) + k / kScaleBlock);
}

inline double a_value(const Operands& operands, int64_t row, int64_t k) {
  return e4m3_to_float(operands.a.at(row * operands.shape.k + k)) * a_scale(operands, row, k);
}

inline double b_value(const Operands& operands, int64_t column, int64_t k) {
  return e4m3_to_float(operands.b.at(column * operands.shape.k + k)) * b_scale(operands, column, k);
}

}  // namespace stepgemm
