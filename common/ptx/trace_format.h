// What a traced kernel writes, and the host reads. Kernels include this, so it includes nothing.
#pragma once

namespace ptx {

// A mark says what its warp does from now until its next mark.
enum class Mark : unsigned char {
  kNone,  // an entry that nobody wrote
  kOther,
  kLoad,
  kStore,
  kWaitMbarrier,
  kWaitBarrier,
  kWaitStore,
  kWaitKernel,
  kWgmmaIssue,
  kWgmmaCommitted,
  kWaitWgmma,
  kWgmmaDone,  // its operand is the number of groups that may still be in flight
  kExit,
  // No activity, and its time is in nanoseconds. One precedes a warp's marks, and one follows them.
  kWallClock,
};

struct TraceEntry {
  unsigned time;  // the SM's cycle counter; on the emulator, the number of the block's marks so far
  Mark mark;
  unsigned char operand;
};

// The buffer begins with TraceEntry[kTraceRows][kTraceWarps], a column for each warp of one block.
// Two rows are left over: one takes the marks that do not fit, and one keeps a cursor from
// wrapping.
constexpr unsigned kTraceBytes = 1U << 24;  // also its alignment
constexpr unsigned kTraceWarps = 32;
constexpr unsigned kTraceRowBytes = kTraceWarps * sizeof(TraceEntry);
constexpr unsigned kTraceRows = kTraceBytes / kTraceRowBytes - 2;

}  // namespace ptx
