// TRACE(kLoad) notes the time at which a warp turns to an activity. It is nothing at all, unless
// `stepgemm trace` compiles the kernel. That defines TRACE_BUFFER and TRACE_BLOCK, and declares a
// TraceScope at the top of the kernel's body.
#pragma once

#include "common/ptx/target.cuh"

#ifndef TRACE_BUFFER
#define TRACE(...)
constexpr bool kIsTraced = false;
#else
#include "common/ptx/trace_format.h"

#define TRACE(...) ptx::trace::mark<ptx::Mark::__VA_ARGS__>()
constexpr bool kIsTraced = true;

namespace ptx::trace {

// Lane 0 of each warp of one block records.
PTX_WRAPPER bool records() { return blockIdx.x == TRACE_BLOCK && threadIdx.x % kWarpThreads == 0; }

// The buffer is aligned to its size, so only the low half of an address ever changes. A warp's
// cursor moves down a row before each mark, and stops at kOverflow, which nobody reads.
constexpr uint32_t kBufferHigh = TRACE_BUFFER >> 32;
constexpr uint32_t kBufferLow = static_cast<uint32_t>(TRACE_BUFFER);
constexpr uint32_t kOverflow = kBufferLow + kTraceRows * kTraceRowBytes;

PTX_WRAPPER uint32_t first_cursor() {
  return kBufferLow + threadIdx.x / kWarpThreads * sizeof(TraceEntry) - kTraceRowBytes;
}

#ifdef __CUDACC__
// C++ has no variable that every function sees and that lives in a register, but PTX does: one asm
// statement can declare it for all that follow in the kernel.
PTX_WRAPPER void start() {
  asm volatile(
      ".reg .u32 trace_cursor;\n"
      ".reg .pred trace_records, trace_storing;\n"
      "mov.u32 trace_cursor, %0;\n"
      "setp.ne.u32 trace_records, %1, 0;" ::"r"(first_cursor()),
      "r"(int{records()}));
}

// ptxas folds this to a clock read, an addition and a predicated store. A run of stores leaves one
// mark: ptxas knows trace_storing along the run, and drops the others.
// Set before the branch, trace_storing makes ptxas 13.0 drop the first of the run as well.
template <Mark kMark, int kOperand = 0>
PTX_WRAPPER void mark() {
  constexpr int kCode = static_cast<int>(kMark) | kOperand << 8;
  asm volatile(
      "{ .reg .pred is_store, repeats, is_wall_clock; .reg .u32 time; .reg .u64 address;\n"
      "  setp.ne.u32 is_store, %0, 0;\n"
      "  and.pred repeats, is_store, trace_storing;\n"
      "  @repeats bra done;\n"
      "  mov.pred trace_storing, is_store;\n"
      "  setp.ne.u32 is_wall_clock, %1, 0;\n"
      "  @is_wall_clock mov.u32 time, %%globaltimer_lo;\n"
      "  @!is_wall_clock mov.u32 time, %%clock;\n"
      "  add.u32 trace_cursor, trace_cursor, %2;\n"
      "  min.u32 trace_cursor, trace_cursor, %3;\n"
      "  mov.b64 address, {trace_cursor, %4};\n"
      "  @trace_records st.global.v2.u32 [address], {time, %5};\n"
      "done: }" ::"n"(int{kMark == Mark::kStore}),
      "n"(int{kMark == Mark::kWallClock}), "r"(kTraceRowBytes), "r"(kOverflow), "r"(kBufferHigh),
      "r"(kCode));
}
#else
// A block runs on one thread of the host, and the emulator does not watch these functions.
static uint32_t cursors[kTraceWarps];
static Mark latest[kTraceWarps];
static uint32_t marks_so_far;

[[gnu::noinline, gnu::no_sanitize_thread]] static void start() {
  if (records()) cursors[threadIdx.x / kWarpThreads] = first_cursor();
}

template <Mark kMark, int kOperand = 0>
[[gnu::noinline, gnu::no_sanitize_thread]] static void mark() {
  const uint32_t warp = threadIdx.x / kWarpThreads;
  if (!records() || (kMark == Mark::kStore && latest[warp] == kMark)) return;
  latest[warp] = kMark;
  if (kMark != Mark::kWallClock) ++marks_so_far;
  cursors[warp] += kTraceRowBytes;
  if (cursors[warp] > kOverflow) cursors[warp] = kOverflow;
  const uint64_t address = uint64_t{kBufferHigh} << 32 | cursors[warp];
  *reinterpret_cast<TraceEntry*>(address) = {marks_so_far, kMark, kOperand};
}
#endif

struct TraceScope {
  PTX_WRAPPER TraceScope() {
    start();
    TRACE(kWallClock);
    TRACE(kOther);
  }
  PTX_WRAPPER ~TraceScope() {
    TRACE(kExit);
    TRACE(kWallClock);
  }
};

// The one wait that has no wrapper of its own.
PTX_WRAPPER void syncthreads() {
  TRACE(kWaitBarrier);
  __syncthreads();
  TRACE(kOther);
}
#undef __syncthreads
#define __syncthreads() ptx::trace::syncthreads()

}  // namespace ptx::trace
#endif
