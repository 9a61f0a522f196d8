// The CPU's side of step 20: the casts that the kernels must match, and the layout rules.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "bench/quantize/check.h"
#include "common/numerics/formats.h"
#include "common/runtime/emulator_device.h"

namespace stepgemm {
namespace {

using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(Cast, IsTheQuantizerOfTheGemms) {
  constexpr int64_t kRows = 144;
  constexpr int64_t kColumns = 264;
  std::vector<float> input =
      cast_input({.rows = kRows, .columns = kColumns}, Element::kFp32, DataKind::kScaled, 1);
  input[3] = kNan;
  input.back() = kInfinity;
  std::fill_n(&input[kColumns], kColumns, 0);
  const auto read_row = [&](int64_t row, std::span<float> values) {
    std::copy_n(&input[row * kColumns], kColumns, values.begin());
  };
  const auto read_column = [&](int64_t column, std::span<float> values) {
    for (int64_t row = 0; row < kRows; ++row) values[row] = input[row * kColumns + column];
  };
  const auto expect_same = [&](Scaling scaling, const RealMatrix& matrix, Side side) {
    const QuantizedMatrix cast = quantize(Cast{scaling, kRows, kColumns}, input);
    const QuantizedMatrix wanted = quantize(matrix, Recipe::kBlock, side);
    EXPECT_EQ(cast.values, wanted.values);
    EXPECT_EQ(cast.scales, wanted.scales);
  };
  expect_same(Scaling::kToken, {kRows, kColumns, read_row}, Side::kA);
  expect_same(Scaling::kBlock, {kRows, kColumns, read_row}, Side::kB);
  expect_same(Scaling::kChannel, {kColumns, kRows, read_column}, Side::kA);
}

TEST(Cast, ANanStaysAloneAndAnInfinityTakesItsBlock) {
  const std::vector<float> input = {kNan,       448, -1, 0, 0, 0, 0, 0,
                                    -kInfinity, 448, -1, 0, 0, 0, 0, 0};
  const QuantizedMatrix result = quantize(Cast{.rows = 2, .columns = 8}, input);
  EXPECT_THAT(result.values,
              ElementsAre(0x7F, 0x7E, 0xB8, 0, 0, 0, 0, 0, 0x7F, 0, 0x80, 0, 0, 0, 0, 0));
  EXPECT_THAT(result.scales, ElementsAre(1, kInfinity, 1e-4F / 448, 1e-4F / 448));
}

TEST(Cast, APowerOfTwoRoundsUp) {
  std::vector<float> input(96);
  input[0] = 448;
  input[32] = 449;
  const std::vector<float> scales = quantize(Cast{Scaling::kBlock, 1, 96, 32, true}, input).scales;
  EXPECT_THAT(scales, ElementsAre(1, 2, 0x1p-22F));
}

TEST(Cast, EachGroupBeginsANewWord) {
  std::vector<float> scales;
  for (const float scale : {1.0F, 2.0F, 4.0F, 8.0F, 0.5F, 3.0F})
    scales.insert(scales.end(), 4, scale);
  const std::vector<uint32_t> words = pack_on_cpu({4, {5, 0, 1}}, scales);
  ASSERT_EQ(words.size(), 12);
  EXPECT_THAT((std::array{words[0], words[4], words[8]}), ElementsAre(0x8281807F, 0x7E, 0xFF));
}

TEST(Cast, AnErrorSaysWhatWasExpectedAndWhatCame) {
  const auto device = open_emulator();
  const auto expect_error = [&](const Cast& cast, Element type, const char* message) {
    const auto plan = [&] { plan_cast(*device, cast, type, {}); };
    EXPECT_THAT(plan, testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
  };
  expect_error({.rows = 0, .columns = 8}, Element::kBf16, "rows: expected 1 to");
  expect_error({.rows = 1, .columns = 12}, Element::kBf16, "a multiple of 8, got 12");
  expect_error({.rows = 1, .columns = 8, .granularity = 64}, Element::kBf16, "or 32, got 64");
  expect_error({.rows = 1, .columns = 8}, Element::kE4m3, "BF16 or FP32, got E4M3");
}

}  // namespace
}  // namespace stepgemm
