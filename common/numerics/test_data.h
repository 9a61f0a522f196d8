// Seeded inputs, which are the same on every machine and for any number of threads.
#pragma once

#include <cstdint>

#include "common/numerics/problem.h"
#include "common/numerics/quantize.h"

namespace stepgemm {

enum class DataKind : uint8_t {
  kNormal,    // standard normal values: for timing
  kScaled,    // normal values, of very different sizes in neighbouring blocks: for checks
  kOutliers,  // normal values, and 1e5 once in every 64th row of A: for the accuracy study
  kPositive,  // absolute normal values: sums only grow, so truncation errors never cancel
};

// The values of one operand before they are quantized.
RealMatrix test_matrix(const Shape& shape, Side side, DataKind kind, uint64_t seed);

// Both test matrices, quantized. With groups, A's padding holds NaN bytes and NaN scales, except in
// normal data: constant bytes draw less power, and would flatter a time.
Operands test_operands(const Shape& shape, Recipe recipe, DataKind kind, uint64_t seed = 0);

}  // namespace stepgemm
