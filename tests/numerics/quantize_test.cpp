#include "common/numerics/quantize.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

#include "common/numerics/test_data.h"
#include "tests/numerics/dequantize.h"

namespace stepgemm {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr Shape kPartialBlocks = {.m = 130, .n = 136, .k = 272};

RealMatrix matrix_of(int64_t rows, int64_t columns, float (*value)(int64_t row, int64_t column)) {
  return {rows, columns, [=](int64_t row, std::span<float> values) {
            for (int64_t column = 0; column < columns; ++column)
              values[column] = value(row, column);
          }};
}

// Its largest magnitude is 448 times (1 + row + 1000 * the K block).
float staircase(int64_t row, int64_t column) {
  const int64_t block = column / kScaleBlock;
  return column % kScaleBlock == 3 ? -kE4m3Max * static_cast<float>(1 + row + 1000 * block) : 1;
}

TEST(Quantize, PerTensorHasOneScale) {
  EXPECT_THAT(quantize(matrix_of(3, 144, staircase), Recipe::kPerTensor, Side::kA).scales,
              ElementsAre(1003));
}

TEST(Quantize, ScalesOfAAreMMajorAndPadded) {
  EXPECT_THAT(quantize(matrix_of(3, 144, staircase), Recipe::kBlock, Side::kA).scales,
              ElementsAre(1, 2, 3, testing::_, 1001, 1002, 1003, testing::_));
}

TEST(Quantize, ScalesOfBCoverSquares) {
  EXPECT_THAT(quantize(matrix_of(136, 144, staircase), Recipe::kBlock, Side::kB).scales,
              ElementsAre(128, 1128, 136, 1136));
}

TEST(Quantize, ZerosGetTheSmallestScale) {
  const auto zeros = matrix_of(2, 16, [](int64_t, int64_t) { return 0.0F; });
  const QuantizedMatrix result = quantize(zeros, Recipe::kBlock, Side::kA);
  EXPECT_THAT(result.values, Each(0));
  EXPECT_THAT(result.scales, Each(1e-4F / kE4m3Max));
}

TEST(Quantize, ANanStaysInItsPlace) {
  const auto matrix = matrix_of(1, 3, [](int64_t, int64_t k) { return k == 1 ? NAN : 896.0F; });
  const QuantizedMatrix result = quantize(matrix, Recipe::kPerTensor, Side::kA);
  EXPECT_THAT(result.values, ElementsAre(0x7E, kE4m3Nan, 0x7E));
  EXPECT_THAT(result.scales, ElementsAre(2));
}

TEST(Quantize, PassesOnTheErrorOfAnyRow) {
  const auto matrix = matrix_of(100, 16, [](int64_t row, int64_t) {
    return row == 77 ? throw std::range_error("row 77") : 1.0F;
  });
  EXPECT_THROW(quantize(matrix, Recipe::kBlock, Side::kA), std::range_error);
}

TEST(Quantize, EveryValueIsWithinHalfAStep) {
  for (const Recipe recipe : {Recipe::kPerTensor, Recipe::kBlock}) {
    const Operands operands = test_operands(kPartialBlocks, recipe, DataKind::kScaled);
    for (const Side side : {Side::kA, Side::kB}) {
      const RealMatrix real = test_matrix(kPartialBlocks, side, DataKind::kScaled, 0);
      const auto value = side == Side::kA ? a_value : b_value;
      const auto scale = side == Side::kA ? a_scale : b_scale;
      std::vector<float> values(real.columns);
      for (int64_t row = 0; row < real.rows; ++row) {
        real.read_row(row, values);
        for (int64_t k = 0; k < real.columns; ++k) {
          const double half_step =
              std::max(std::abs(values[k]) * 0x1p-4, scale(operands, row, k) * 0x1p-10);
          ASSERT_NEAR(value(operands, row, k), values[k], half_step);
        }
      }
    }
  }
}

}  // namespace
}  // namespace stepgemm
