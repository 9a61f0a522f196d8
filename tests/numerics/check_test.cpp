#include "common/numerics/check.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "common/numerics/test_data.h"
#include "tests/numerics/dequantize.h"

namespace stepgemm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Three rows of three tiles, the last of each partly filled.
constexpr Shape kRagged = {.m = 130, .n = 136, .k = 400};
constexpr Shape kDeep = {.m = 16, .n = 16, .k = 7168};
constexpr uint16_t kUnwritten = 0xFFFF;

// The product, summed in the type Sum and then rounded to BF16.
template <typename Sum = double>
std::vector<uint16_t> multiply(const Operands& operands) {
  const auto [m, n, k] = std::array{operands.shape.m, operands.shape.n, operands.shape.k};
  std::vector<double> a(m * k);
  std::vector<double> b(n * k);
  for (int64_t i = 0; i < m * k; ++i) a[i] = a_value(operands, i / k, i % k);
  for (int64_t i = 0; i < n * k; ++i) b[i] = b_value(operands, i / k, i % k);
  std::vector<uint16_t> d(m * n);
  for (int64_t index = 0; index < m * n; ++index) {
    const double* row = &a[index / n * k];
    const double* column = &b[index % n * k];
    Sum sum = 0;
    for (int64_t i = 0; i < k; ++i) sum += static_cast<Sum>(row[i] * column[i]);
    d[index] = float_to_bf16(static_cast<float>(sum));
  }
  return d;
}

Operands without_k(Operands operands, int64_t first, int64_t count) {
  for (int64_t row = 0; row < operands.shape.m; ++row) {
    std::fill_n(&operands.a[row * operands.shape.k + first], count, 0);
  }
  return operands;
}

struct Kind {
  const char* name;
  Recipe recipe;
  Accumulation accumulation;
};

class Check : public testing::TestWithParam<Kind> {
 protected:
  [[nodiscard]] CheckResult check() const { return check_on_cpu(operands_, accumulation_, d_); }
  uint16_t& d(int64_t row, int64_t column) { return d_[row * kRagged.n + column]; }

  // The share of elements that the check refuses when a kernel multiplies `mistaken` instead.
  [[nodiscard]] double share_refused(const Operands& right, const Operands& mistaken) const {
    const std::vector<uint16_t> d = multiply(mistaken);
    return static_cast<double>(check_on_cpu(right, accumulation_, d).wrong_elements) /
           static_cast<double>(d.size());
  }

  Accumulation accumulation_ = GetParam().accumulation;
  Operands operands_ = test_operands(kRagged, GetParam().recipe, DataKind::kScaled);
  std::vector<uint16_t> d_ = multiply(operands_);
};

INSTANTIATE_TEST_SUITE_P(Accumulations, Check,
                         testing::Values(Kind{"fp32", Recipe::kPerTensor, Accumulation::kFp32},
                                         Kind{"tensor_core", Recipe::kPerTensor,
                                              Accumulation::kTensorCore},
                                         Kind{"promoted", Recipe::kBlock, Accumulation::kPromoted}),
                         [](const auto& info) { return info.param.name; });

TEST_P(Check, PassesTheRoundedProduct) {
  const CheckResult result = check();
  EXPECT_TRUE(result.passed());
  EXPECT_EQ(describe_failure(result), "");
  EXPECT_NEAR(result.relative_error, 0.00166, 0.0001);  // the rounding to BF16 alone
}

TEST_P(Check, PassesALongSumInFp32) {
  const Operands operands = test_operands(kDeep, GetParam().recipe, DataKind::kPositive);
  EXPECT_TRUE(check_on_cpu(operands, accumulation_, multiply<float>(operands)).passed());
}

TEST_P(Check, FailsOneWrongElement) {
  d(129, 70) = float_to_bf16(bf16_to_float(d(129, 70)) * 1.25F);
  const CheckResult result = check();
  EXPECT_FALSE(result.passed());
  EXPECT_EQ(result.wrong_elements, 1);
  EXPECT_THAT(result.wrong_tiles, ElementsAre(0, 0, 0, 0, 0, 0, 0, 1, 0));
  EXPECT_THAT(describe_failure(result), HasSubstr("1 of 17680. The first is D[129, 70]"));
}

TEST_P(Check, FailsANanAndAnInfinity) {
  for (const float value : {NAN, INFINITY, -INFINITY}) {
    d(5, 135) = float_to_bf16(value);
    const CheckResult result = check();
    EXPECT_FALSE(result.passed());
    EXPECT_EQ(result.wrong_elements, 1);
    EXPECT_FALSE(std::isfinite(result.relative_error));
  }
}

TEST_P(Check, FailsAnUnwrittenTile) {
  for (int64_t row = 64; row < 128; ++row) std::fill_n(&d(row, 64), 64, kUnwritten);
  const CheckResult result = check();
  EXPECT_FALSE(result.passed());
  EXPECT_EQ(result.wrong_elements, 64 * 64);
  EXPECT_THAT(describe_failure(result), HasSubstr("may never have written it"));
  EXPECT_THAT(describe_failure(result), HasSubstr("\n  ...\n  .X.\n  ...\n"));
}

TEST_P(Check, NamesTheFirstWrongElementInRowMajorOrder) {
  d(9, 0) = d(3, 130) = d(3, 131) = kUnwritten;
  EXPECT_THAT(describe_failure(check()), HasSubstr("3 of 17680. The first is D[3, 130]"));
}

TEST_P(Check, WantsANanInARowOfANanAndNowhereElse) {
  operands_.a[7 * kRagged.k + 200] = kE4m3Nan;
  EXPECT_EQ(check().wrong_elements, kRagged.n);
  EXPECT_THAT(describe_failure(check()), HasSubstr("expected NaN"));
  std::fill_n(&d(7, 0), kRagged.n, kBf16Nan);
  EXPECT_TRUE(check().passed());
  EXPECT_LT(check().relative_error, 0.002);
}

TEST_P(Check, WantsExactZerosFromZeros) {
  std::ranges::fill(operands_.a, 0);
  std::ranges::fill(d_, 0);
  EXPECT_TRUE(check().passed());
  EXPECT_EQ(check().relative_error, 0);
  d(0, 0) = float_to_bf16(1e-30F);
  EXPECT_FALSE(check().passed());
}

TEST_P(Check, FailsADroppedPartOfK) {
  EXPECT_GT(share_refused(operands_, without_k(operands_, 128, 128)), 0.4);
  EXPECT_GT(share_refused(operands_, without_k(operands_, 384, 16)), 0.4);
}

// In half of the rows, a given block is small on both sides. And without promotion, the worst case
// of a long sum is so bad that only a few elements stand out.
TEST_P(Check, FailsADroppedBlockOfALongK) {
  const Operands operands = test_operands(kDeep, GetParam().recipe, DataKind::kScaled);
  const double least = accumulation_ == Accumulation::kTensorCore ? 0.01 : 0.3;
  for (const int64_t first : {0, 3456, 7040}) {
    EXPECT_GT(share_refused(operands, without_k(operands, first, 128)), least) << first;
  }
}

TEST_P(Check, FailsAScaleThatIsOffByTwoPercent) {
  Operands mistaken = operands_;
  for (float& scale : mistaken.b_scales) scale *= 1.02F;
  EXPECT_GT(share_refused(operands_, mistaken), 0.2);
}

TEST(CheckOfBlocks, FailsTheScaleOfANeighbour) {
  const Operands operands = test_operands(kRagged, Recipe::kBlock, DataKind::kScaled);
  for (const auto scales : {&Operands::a_scales, &Operands::b_scales}) {
    for (const size_t index : {0, 1, 4, 5}) {
      Operands mistaken = operands;
      (mistaken.*scales)[index] = (operands.*scales)[index + 1];
      EXPECT_FALSE(check_on_cpu(operands, Accumulation::kPromoted, multiply(mistaken)).passed());
    }
  }
}

TEST(CheckOfFp32, FailsAResultThatIsOffByItsLastBit) {
  const Operands operands = test_operands(kRagged, Recipe::kPerTensor, DataKind::kPositive);
  std::vector<uint16_t> d = multiply(operands);
  for (uint16_t& bits : d) bits &= ~1;
  EXPECT_GT(check_on_cpu(operands, Accumulation::kFp32, d).wrong_elements, std::ssize(d) / 3);
}

TEST(FailureReport, NamesEachDamagedGuardBand) {
  const CheckResult before{.shape = kRagged, .guards = {.before = true}};
  const CheckResult after{.shape = kRagged, .guards = {.after = true}};
  EXPECT_FALSE(before.passed());
  EXPECT_FALSE(after.passed());
  EXPECT_EQ(describe_failure(before), "The kernel wrote before the start of D.\n");
  EXPECT_EQ(describe_failure(after), "The kernel wrote past the end of D.\n");
}

TEST(FailureReport, ShrinksTheMapOfALargeResult) {
  CheckResult result{.shape = {.m = 8192, .n = 8192, .k = 16},
                     .wrong_elements = 1,
                     .first_wrong = WrongElement{.row = 8191, .column = 8191},
                     .wrong_tiles = std::vector<uint8_t>(size_t{128} * 128)};
  result.wrong_tiles.back() = 1;
  const std::string text = describe_failure(result);
  EXPECT_THAT(text, HasSubstr("tiles of 512x128"));
  EXPECT_THAT(text, testing::EndsWith(".\n  " + std::string(63, '.') + "X\n"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 2 + 16);
}

}  // namespace
}  // namespace stepgemm
