#include "common/numerics/test_data.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "common/numerics/digest.h"
#include "tests/numerics/dequantize.h"

namespace stepgemm {
namespace {

constexpr Shape kShape = {.m = 384, .n = 384, .k = 512};

std::vector<float> all_values(Side side, DataKind kind, uint64_t seed = 0) {
  const RealMatrix matrix = test_matrix(kShape, side, kind, seed);
  std::vector<float> values(matrix.rows * matrix.columns);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    matrix.read_row(row, std::span(values).subspan(row * matrix.columns, matrix.columns));
  }
  return values;
}

double mean_product(std::span<const float> x, std::span<const float> y) {
  double sum = 0;
  for (size_t index = 0; index < y.size(); ++index) sum += x[index] * y[index];
  return sum / static_cast<double>(y.size());
}

double moment(std::span<const float> values, int power) {
  double sum = 0;
  for (const float value : values) sum += std::pow(value, power);
  return sum / static_cast<double>(values.size());
}

// The digests of results recorded on a GPU hold only while the data stays the same.
TEST(TestData, IsTheSameOnEveryMachine) {
  const Operands operands = test_operands(kShape, Recipe::kBlock, DataKind::kScaled, 1);
  EXPECT_EQ(digest<uint8_t>(operands.a), "e36a12e1abd9c643");
  EXPECT_EQ(digest<uint8_t>(operands.b), "690ba57ad74915ee");
  EXPECT_EQ(digest<float>(operands.a_scales), "ca2ad59226dcb196");
  EXPECT_EQ(digest<float>(operands.b_scales), "205f1870aa77ddd3");
}

// Each margin is about four standard errors.
TEST(TestData, HasTheMomentsOfAStandardNormal) {
  const std::vector<float> values = all_values(Side::kA, DataKind::kNormal);
  EXPECT_NEAR(moment(values, 1), 0, 0.01);
  EXPECT_NEAR(moment(values, 2), 1, 0.013);
  EXPECT_NEAR(moment(values, 4), 3, 0.09);
}

TEST(TestData, SidesSeedsRowsAndNeighboursAreUncorrelated) {
  const std::vector<float> a = all_values(Side::kA, DataKind::kNormal);
  EXPECT_NEAR(mean_product(a, all_values(Side::kB, DataKind::kNormal)), 0, 0.01);
  EXPECT_NEAR(mean_product(a, all_values(Side::kA, DataKind::kNormal, 1)), 0, 0.01);
  EXPECT_NEAR(mean_product(a, std::span(a).subspan(1)), 0, 0.01);
  EXPECT_NEAR(mean_product(a, std::span(a).subspan(kShape.k)), 0, 0.01);
}

TEST(TestData, NeighbouringBlocksHaveVeryDifferentScales) {
  const Operands operands = test_operands(kShape, Recipe::kBlock, DataKind::kScaled);
  const auto ratio = [](double x, double y) { return std::max(x / y, y / x); };
  for (int64_t k = kScaleBlock; k < kShape.k; k += kScaleBlock) {
    for (int64_t row = 1; row < kShape.m; ++row) {
      ASSERT_GT(ratio(a_scale(operands, row, k), a_scale(operands, row - 1, k)), 2);
      ASSERT_GT(ratio(a_scale(operands, row, k), a_scale(operands, row, k - 1)), 2);
    }
    for (int64_t column = kScaleBlock; column < kShape.n; column += kScaleBlock) {
      ASSERT_GT(ratio(b_scale(operands, column, k), b_scale(operands, column - 1, k)), 2);
      ASSERT_GT(ratio(b_scale(operands, column, k), b_scale(operands, column, k - 1)), 2);
    }
  }
}

TEST(TestData, OutliersAreInEvery64thRowOfA) {
  const auto is_outlier = [](float value) { return std::abs(value) == 1e5F; };
  EXPECT_EQ(std::ranges::count_if(all_values(Side::kA, DataKind::kOutliers), is_outlier), 6);
  EXPECT_EQ(all_values(Side::kB, DataKind::kOutliers), all_values(Side::kB, DataKind::kNormal));
}

TEST(TestData, PositiveDataIsPositive) {
  EXPECT_GT(std::ranges::min(all_values(Side::kB, DataKind::kPositive)), 0);
}

}  // namespace
}  // namespace stepgemm
