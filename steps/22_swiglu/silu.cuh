// SiLU, x / (1 + e^-x), from multiplications and additions alone. The card's own exponential and
// reciprocal are approximations whose last bits no manual gives. These have the same bits anywhere.
#pragma once

#include "common/ptx/target.cuh"

// 1 / x for a positive x. A float's bits are nearly its logarithm, so a subtraction gives a guess
// within 5%. Each refinement cubes that error.
template <int kRefinements>
__device__ float reciprocal(float x) {
  constexpr uint32_t kGuess = 0x7EF3'11C7;
  float result = __uint_as_float(kGuess - __float_as_uint(x));
#pragma unroll
  for (int i = 0; i < kRefinements; ++i) {
    const float error = fmaf(-x, result, 1.0F);
    result = fmaf(result, fmaf(error, error, error), result);
  }
  return result;
}

// Its relative error is below 3e-4, and that of a rounding to BF16 is up to 4e-3.
__device__ inline float silu(float x) {
  // e^-x is 2^t. A saturating FMA clamps t to [-64, 64] for free, as a share of that range.
  constexpr float kRange = 128;
  constexpr float kLog2E = 1.442695F;
  const float share = __saturatef(fmaf(x, -kLog2E / kRange, 0.5F));

  // Floats near 1.5 * 2^23 lie 1 apart. So an addition rounds t, and leaves it in the low bits.
  constexpr int kExponentShift = 23;
  constexpr float kExponentBias = 127;
  constexpr float kRounder = 0x1.8p23F + kExponentBias - kRange / 2;
  const float rounded = fmaf(share, kRange, kRounder);
  const float whole_power = __uint_as_float(__float_as_uint(rounded) << kExponentShift);

  // The cubic that is closest to 2^rest between -1/2 and 1/2.
  const float rest = fmaf(share, kRange, kRounder - rounded);
  const float power = fmaf(fmaf(fmaf(0.05500893F, rest, 0.242211F), rest, 0.6932829F), rest, 1.0F);
  return x * reciprocal<1>(fmaf(whole_power, power, 1.0F));
}
