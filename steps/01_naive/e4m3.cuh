// FP8 E4M3: a sign, 4 exponent bits with a bias of 7, and 3 fraction bits.
// It has no infinity, and one NaN for each sign. The largest value is 448.
#pragma once

#include "common/ptx/ptx.cuh"

__device__ inline float decode_e4m3(uint8_t bits) {
  constexpr uint32_t kRebias = 127 - 7;  // FP32's exponent bias, less ours
  constexpr float kSubnormalStep = 1.0F / 512;
  constexpr uint32_t kFloatNan = 0x7FFFFFFF;

  const bool negative = (bits >> 7) != 0;
  const uint32_t exponent = (bits >> 3) & 0b1111;
  const uint32_t fraction = bits & 0b111;

  float magnitude = __uint_as_float((exponent + kRebias) << 23 | fraction << 20);
  if (exponent == 0) magnitude = static_cast<float>(fraction) * kSubnormalStep;
  if (exponent == 0b1111 && fraction == 0b111) magnitude = __uint_as_float(kFloatNan);
  return negative ? -magnitude : magnitude;
}
