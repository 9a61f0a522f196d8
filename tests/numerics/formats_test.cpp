#include "common/numerics/formats.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string_view>

#include "common/numerics/digest.h"

namespace stepgemm {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// The textbook value of a code without its sign.
float by_formula(int code, int fraction_bits, int bias) {
  const int one = 1 << fraction_bits;
  const int exponent = code / one;
  const int significand = code % one + (exponent > 0 ? one : 0);
  return std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - fraction_bits);
}

// Tries each code up to `last`, and both sides of the tie between it and the next one.
template <typename Bits>
void expect_nearest_even(float (*decode)(Bits), Bits (*encode)(float), int last, int sign) {
  for (int code = 0; code < last; ++code) {
    const float value = decode(code);
    const float tie = value + (decode(code + 1) - value) / 2;
    ASSERT_EQ(encode(value), code);
    ASSERT_EQ(encode(-value), code | sign);
    ASSERT_EQ(encode(std::nextafter(tie, 0.0F)), code);
    ASSERT_EQ(encode(tie), code + code % 2);
    ASSERT_EQ(encode(std::nextafter(tie, kInfinity)), code + 1);
  }
}

TEST(E4m3, DecodesEveryCode) {
  for (int code = 0; code < kE4m3Nan; ++code) {
    EXPECT_EQ(e4m3_to_float(code), by_formula(code, 3, 7));
    EXPECT_EQ(e4m3_to_float(code | kE4m3Sign), -by_formula(code, 3, 7));
  }
  EXPECT_EQ(e4m3_to_float(0x7E), kE4m3Max);
  EXPECT_TRUE(std::signbit(e4m3_to_float(0x80)));
  EXPECT_TRUE(std::isnan(e4m3_to_float(0x7F)));
  EXPECT_TRUE(std::isnan(e4m3_to_float(0xFF)));
}

TEST(E4m3, RoundsToNearestEven) {
  expect_nearest_even<uint8_t>(e4m3_to_float, float_to_e4m3, 0x7E, kE4m3Sign);
}

TEST(E4m3, SaturatesAndKeepsNan) {
  for (const float value : {448.0F, 464.0F, 480.0F, 1e30F, kInfinity}) {
    EXPECT_EQ(float_to_e4m3(value), 0x7E);
    EXPECT_EQ(float_to_e4m3(-value), 0xFE);
  }
  EXPECT_EQ(float_to_e4m3(std::numeric_limits<float>::denorm_min()), 0);
  EXPECT_EQ(float_to_e4m3(kNan), kE4m3Nan);
  EXPECT_EQ(float_to_e4m3(-kNan), kE4m3Nan);
}

TEST(Bf16, RoundsToNearestEven) {
  EXPECT_EQ(bf16_to_float(0x3F80), 1.0F);
  expect_nearest_even<uint16_t>(bf16_to_float, float_to_bf16, 0x7F7F, 0x8000);
}

TEST(Bf16, OverflowsToInfinityAndKeepsNan) {
  EXPECT_EQ(bf16_to_float(float_to_bf16(std::numeric_limits<float>::max())), kInfinity);
  EXPECT_EQ(bf16_to_float(float_to_bf16(-kInfinity)), -kInfinity);
  // Rounding these as numbers would give an infinity and a zero.
  EXPECT_EQ(float_to_bf16(std::bit_cast<float>(0x7F80'0001U)), kBf16Nan);
  EXPECT_EQ(float_to_bf16(std::bit_cast<float>(0xFFFF'FFFFU)), kBf16Nan);
}

TEST(Fp16, DecodesEveryCode) {
  for (int code = 0; code < 0x7C00; ++code) {
    ASSERT_EQ(fp16_to_float(code), by_formula(code, 10, 15));
    ASSERT_EQ(fp16_to_float(code | 0x8000), -by_formula(code, 10, 15));
  }
  EXPECT_EQ(fp16_to_float(0x7C00), kInfinity);
  EXPECT_EQ(fp16_to_float(0xFC00), -kInfinity);
  EXPECT_TRUE(std::isnan(fp16_to_float(0x7C01)));
}

TEST(Digest, IsFnv1a) {
  EXPECT_EQ(digest<char>(std::string_view("")), "cbf29ce484222325");
  EXPECT_EQ(digest<char>(std::string_view("foobar")), "85944171f73967e8");
}

}  // namespace
}  // namespace stepgemm
