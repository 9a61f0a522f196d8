// The wgmma of 16-bit operands in full. They may be FP16, and either tile may be transposed on its
// way in: M or N is then its fast index, and not K.
#pragma once

#include "common/ptx/wgmma.cuh"

namespace ptx {

// wgmma_16bit<kIsFp16, kTransposeA, kTransposeB>(d, a, b, accumulate) is otherwise wgmma_bf16.
#ifdef __CUDACC__
// The transposes are immediates, and so inputs, which are numbered after all registers of d.
#define WGMMA_TRANSPOSING(N, TYPE, A, B)                                              \
  asm volatile(                                                                       \
      "{ .reg .pred p; setp.ne.b32 p, %2, 0;\n"                                       \
      "  wgmma.mma_async.sync.aligned.m64n" #N "k16.f32." #TYPE "." #TYPE             \
      " {%3" WGMMA_OPERANDS_##N(WGMMA_NAME) "}, %0, %1, p, 1, 1, %" #A ", %" #B "; }" \
      : "+l"(a), "+l"(b), "+r"(accumulate), "+f"(d[0])WGMMA_OPERANDS_##N(WGMMA_BIND)  \
      : "n"(int{kTransposeA}), "n"(int{kTransposeB}))
#define WGMMA_16BIT(N, A, B)                                                                  \
  template <bool kIsFp16, bool kTransposeA, bool kTransposeB>                                 \
  PTX_WRAPPER void wgmma_16bit(float (&d)[(N) / 2], uint64_t a, uint64_t b, int accumulate) { \
    if constexpr (kIsFp16) WGMMA_TRANSPOSING(N, f16, A, B);                                   \
    if constexpr (!kIsFp16) WGMMA_TRANSPOSING(N, bf16, A, B);                                 \
  }
// clang-format off
#define FOR_EACH_WIDTH_AND_ITS_INPUTS(X) \
  X(8, 7, 8) X(16, 11, 12) X(24, 15, 16) X(32, 19, 20) X(40, 23, 24) \
  X(48, 27, 28) X(56, 31, 32) X(64, 35, 36) X(72, 39, 40) X(80, 43, 44) \
  X(88, 47, 48) X(96, 51, 52) X(104, 55, 56) X(112, 59, 60) X(120, 63, 64) \
  X(128, 67, 68) X(136, 71, 72) X(144, 75, 76) X(152, 79, 80) X(160, 83, 84) \
  X(168, 87, 88) X(176, 91, 92) X(184, 95, 96) X(192, 99, 100) X(200, 103, 104) \
  X(208, 107, 108) X(216, 111, 112) X(224, 115, 116) X(232, 119, 120) X(240, 123, 124) \
  X(248, 127, 128) X(256, 131, 132)
FOR_EACH_WIDTH_AND_ITS_INPUTS(WGMMA_16BIT)
// clang-format on
#else
template <bool kIsFp16, bool kTransposeA, bool kTransposeB, int kRegisters>
PTX_WRAPPER void wgmma_16bit(float (&d)[kRegisters], uint64_t a, uint64_t b, int accumulate) {
  emulator::wgmma_16bit(d, 2 * kRegisters, a, b, accumulate != 0,
                        {kIsFp16, kTransposeA, kTransposeB});
}
#endif

}  // namespace ptx
