// The small floating-point formats, held as their bits, to and from FP32.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

namespace stepgemm {

constexpr float kE4m3Max = 448.0F;
constexpr float kE4m3MinNormal = 0x1p-6F;
constexpr uint8_t kE4m3Nan = 0x7F;
constexpr uint16_t kBf16Nan = 0x7FFF;

constexpr int kFp32FractionBits = 23;
constexpr uint32_t kFp32Bias = 127;
constexpr uint32_t kFp32Sign = 0x8000'0000;
constexpr uint32_t kFp32Infinity = 0x7F80'0000;

// Drops the low `count` bits, rounding to nearest even.
constexpr uint32_t round_off_bits(uint32_t bits, int count) {
  const uint32_t below_half = (1U << (count - 1)) - 1;
  return (bits + below_half + ((bits >> count) & 1)) >> count;
}

// The magnitude that the exponent and fraction fields of a narrower format stand for.
constexpr float widen(uint32_t fields, int fraction_bits, uint32_t bias) {
  const auto ratio_of_biases = std::bit_cast<float>((2 * kFp32Bias - bias) << kFp32FractionBits);
  return std::bit_cast<float>(fields << (kFp32FractionBits - fraction_bits)) * ratio_of_biases;
}

// E4M3 has a sign, 4 exponent bits and 3 fraction bits. It has no infinity, and one NaN a sign.
constexpr int kE4m3FractionBits = 3;
constexpr uint32_t kE4m3Bias = 7;
constexpr uint8_t kE4m3Sign = 0x80;

constexpr float e4m3_to_float(uint8_t bits) {
  const uint32_t fields = bits & (kE4m3Sign - 1U);
  if (fields == kE4m3Nan) return std::numeric_limits<float>::quiet_NaN();
  const float magnitude = widen(fields, kE4m3FractionBits, kE4m3Bias);
  return (bits & kE4m3Sign) != 0 ? -magnitude : magnitude;
}

// As cvt.rn.satfinite: ties go to even, and anything above 448 becomes 448.
constexpr uint8_t float_to_e4m3(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t fields = bits & ~kFp32Sign;
  const uint32_t clamped = std::min(fields, std::bit_cast<uint32_t>(kE4m3Max));
  const uint32_t normal = round_off_bits(clamped - ((kFp32Bias - kE4m3Bias) << kFp32FractionBits),
                                         kFp32FractionBits - kE4m3FractionBits);
  // Floats near 2^14 lie 2^-9 apart, as E4M3's subnormals do, so the addition does the rounding.
  constexpr float kAligner = 0x1p14F;
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(clamped) + kAligner) -
                             std::bit_cast<uint32_t>(kAligner);
  const uint32_t code = clamped < std::bit_cast<uint32_t>(kE4m3MinNormal) ? subnormal : normal;
  const uint32_t sign = (bits & kFp32Sign) != 0 ? kE4m3Sign : 0;
  return static_cast<uint8_t>(fields > kFp32Infinity ? kE4m3Nan : sign | code);
}

// BF16 is the upper half of an FP32.
constexpr int kBf16DroppedBits = 16;

constexpr float bf16_to_float(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << kBf16DroppedBits);
}

// Ties go to even.
constexpr uint16_t float_to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & ~kFp32Sign) > kFp32Infinity) return kBf16Nan;
  return static_cast<uint16_t>(round_off_bits(bits, kBf16DroppedBits));
}

constexpr float fp16_to_float(uint16_t bits) {
  constexpr int kFractionBits = 10;
  constexpr uint32_t kBias = 15;
  constexpr uint32_t kSign = 0x8000;
  constexpr uint32_t kInfinity = 0x7C00;
  const uint32_t fields = bits & (kSign - 1);
  if (fields > kInfinity) return std::numeric_limits<float>::quiet_NaN();
  const float magnitude = fields == kInfinity ? std::numeric_limits<float>::infinity()
                                              : widen(fields, kFractionBits, kBias);
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}

}  // namespace stepgemm
