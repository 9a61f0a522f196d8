// wgmma: the four warps of a warpgroup multiply two tiles in shared memory on the tensor cores,
// asynchronously. The order of calls is always: fence, one or more wgmmas, commit, wait.
#pragma once

#include "common/ptx/target.cuh"
#include "common/ptx/trace.cuh"
#include "common/ptx/wgmma_operands.cuh"

namespace ptx {

// wgmma_e4m3(d, a, b, accumulate) starts d = a x b^T, plus the old d if `accumulate`.
// `a` and `b` are descriptors of a 64 x 32 and an N x 32 tile. Each thread holds N / 2 floats of d.
// wgmma_bf16 is the same with 16 of K, which is 32 bytes again.
#ifdef __CUDACC__
#define WGMMA_NAME(operand) ", %" #operand
#define WGMMA_BIND(operand) , "+f"(d[(operand) - 3])
// The three inputs are bound as outputs to come first, and have the same numbers at every width.
#define WGMMA(N, TYPE, K, TRANSPOSES)                                                          \
  PTX_WRAPPER void wgmma_##TYPE(float (&d)[(N) / 2], uint64_t a, uint64_t b, int accumulate) { \
    asm volatile(                                                                              \
        "{ .reg .pred p; setp.ne.b32 p, %2, 0;\n"                                              \
        "  wgmma.mma_async.sync.aligned.m64n" #N "k" #K ".f32." #TYPE "." #TYPE                \
        " {%3" WGMMA_OPERANDS_##N(WGMMA_NAME) "}, %0, %1, p, 1, 1" TRANSPOSES "; }"            \
        : "+l"(a), "+l"(b), "+r"(accumulate), "+f"(d[0])WGMMA_OPERANDS_##N(WGMMA_BIND));       \
  }
#define WGMMA_E4M3(N) WGMMA(N, e4m3, 32, "")
// Only 16-bit operands can be transposed on the way in. The zeros say that both are K-major.
#define WGMMA_BF16(N) WGMMA(N, bf16, 16, ", 0, 0")
FOR_EACH_WGMMA_WIDTH(WGMMA_E4M3)
FOR_EACH_WGMMA_WIDTH(WGMMA_BF16)
#else
template <int kRegisters>
PTX_WRAPPER void wgmma_e4m3(float (&d)[kRegisters], uint64_t a, uint64_t b, int accumulate) {
  emulator::wgmma_e4m3(d, 2 * kRegisters, a, b, accumulate != 0);
}
template <int kRegisters>
PTX_WRAPPER void wgmma_bf16(float (&d)[kRegisters], uint64_t a, uint64_t b, int accumulate) {
  emulator::wgmma_bf16(d, 2 * kRegisters, a, b, accumulate != 0);
}
#endif

// No instruction. The compiler does not know that a wgmma writes d later, so this tells it that d
// changes here, and no use of d may move across.
template <int kRegisters>
PTX_WRAPPER void pin_registers([[maybe_unused]] float (&d)[kRegisters]) {
  ON_GPU(_Pragma("unroll") for (int i = 0; i < kRegisters; ++i)
           asm volatile("" : "+f"(d[i]) :: "memory"));
}

// Orders the thread's earlier reads and writes of d before the wgmmas that follow.
template <int kRegisters>
PTX_WRAPPER void wgmma_fence(float (&d)[kRegisters]) {
  pin_registers(d);
  TRACE(kWgmmaIssue);
  ON_GPU(asm volatile("wgmma.fence.sync.aligned;" ::: "memory"));
  ON_EMULATOR(emulator::wgmma_fence());
}

// Closes a group of the wgmmas that this warp has started.
PTX_WRAPPER void wgmma_commit_group() {
  ON_GPU(asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"));
  ON_EMULATOR(emulator::wgmma_commit_group());
  TRACE(kWgmmaCommitted);
}

// Waits until all but the newest kPending groups of this warp are done. Only then may their
// accumulator d be read, and the warp's share of their tiles be overwritten.
template <int kPending, int kRegisters>
PTX_WRAPPER void wgmma_wait_group(float (&d)[kRegisters]) {
  TRACE(kWaitWgmma);
  ON_GPU(asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(kPending) : "memory"));
  ON_EMULATOR(emulator::wgmma_wait_group(kPending));
  TRACE(kWgmmaDone, kPending);
  pin_registers(d);
}

}  // namespace ptx
