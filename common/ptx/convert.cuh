// Conversions between number formats.
#pragma once

#include "common/ptx/target.cuh"
#include "common/ptx/trace.cuh"

namespace ptx {

// Rounds two floats to BF16, to nearest even. `low` is the one that comes first in memory.
PTX_WRAPPER uint32_t cvt_bf16x2(float low, float high) {
  TRACE(kStore);
  uint32_t pair = 0;
  ON_GPU(asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)));
  ON_EMULATOR(pair = emulator::cvt_bf16x2(low, high));
  return pair;
}

PTX_WRAPPER uint16_t cvt_bf16(float value) { return static_cast<uint16_t>(cvt_bf16x2(value, 0)); }

// The same for FP16, in which anything from 65520 on becomes infinite.
PTX_WRAPPER uint32_t cvt_f16x2(float low, float high) {
  TRACE(kStore);
  uint32_t pair = 0;
  ON_GPU(asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)));
  ON_EMULATOR(pair = emulator::cvt_f16x2(low, high));
  return pair;
}

// The value of an FP16, exactly.
PTX_WRAPPER float cvt_f32_f16(uint16_t bits) {
  float value = 0;
  ON_GPU(asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits)));
  ON_EMULATOR(value = emulator::cvt_f32_f16(bits));
  return value;
}

// Rounds two floats to E4M3, to nearest even. Anything above 448 gives 448, and a NaN gives 0x7F.
PTX_WRAPPER uint16_t cvt_e4m3x2(float low, float high) {
  TRACE(kStore);
  uint16_t pair = 0;
  ON_GPU(asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low)));
  ON_EMULATOR(pair = emulator::cvt_e4m3x2(low, high));
  return pair;
}

// The larger of a number and |value|. It passes over any NaN, and the host's fmaxf only quiet ones.
PTX_WRAPPER float max_abs(float number, float value) {
  ON_GPU(return fmaxf(number, fabsf(value)));
  ON_EMULATOR(return max(number, fabsf(value)));
}

}  // namespace ptx
