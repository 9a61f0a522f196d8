// Any of PTX's floating-point formats up to FP32, with any of its roundings. For the few that the
// course uses, common/numerics/formats.h is faster.
#pragma once

#include <cstdint>

namespace emulator {

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  [[nodiscard]] constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  [[nodiscard]] constexpr int bias() const { return (1 << exponent_bits) / 2 - 1; }
  [[nodiscard]] constexpr uint32_t sign() const { return 1U << (bits() - 1); }
  // The only one that the card's arithmetic gives.
  [[nodiscard]] constexpr uint32_t nan() const { return sign() - 1; }
  [[nodiscard]] double smallest_normal() const;

  bool operator==(const FloatFormat&) const = default;
};

constexpr FloatFormat kFloat32 = {8, 23};
constexpr FloatFormat kTfloat32 = {8, 10};  // the upper bits of an FP32
constexpr FloatFormat kBfloat16 = {8, 7};
constexpr FloatFormat kFloat16 = {5, 10};
constexpr FloatFormat kE5m2 = {5, 2};
constexpr FloatFormat kE4m3 = {4, 3, false};

enum class Rounding : uint8_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway };

double round_to_integer(double value, Rounding rounding);

double value_of(FloatFormat format, uint32_t bits);
// With `saturates`, whatever is too large becomes the largest finite number.
uint32_t bits_of(FloatFormat format, double value, Rounding rounding = Rounding::kNearestEven,
                 bool saturates = false);

}  // namespace emulator
