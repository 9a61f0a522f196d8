// Instructions that a whole warp runs together, and the barriers between warps.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// Any warp-wide instruction makes the lanes meet, but only a barrier, such as __syncwarp, lets them
// see each other's stores.
enum class Stores : uint8_t { kHidden, kPublished };

// Waits for the warp's other live lanes. True in one of them, which then knows how far they are.
bool gather_warp(Thread& thread, const void* operands, Stores stores);
// Lets the other lanes go on, knowing all that the leader does.
void dismiss_warp(Thread& leader);

// Runs `action` once, in one lane, when the whole warp has reached the same instruction. It finds
// each lane's `operands` through operands_of.
template <Stores kStores = Stores::kHidden, typename Action>
void as_warp(Thread& thread, const void* operands, const Action& action) {
  if (!gather_warp(thread, operands, kStores)) return;
  action();
  dismiss_warp(thread);
}

template <typename Operands>
const Operands& operands_of(const Thread* lane) {
  return *static_cast<const Operands*>(lane->operands);
}

// For an instruction that needs all 32 lanes, and not only those that are alive.
void require_full_warp(const Thread& leader);

int broadcast_lane_0(Thread& thread, int value);
// The value of the lane whose number is this one's XOR `mask`.
float exchange_lanes(Thread& thread, float value, int mask);

// `threads` is 0 for all live threads of the block.
void named_barrier(Thread& thread, int id, int threads, bool waits);
void cluster_barrier(Thread& thread, bool relaxed);
void set_max_registers(Thread& thread, int registers, bool raises);

// Takes a thread that has ended out of the barriers that count on it.
void leave_barriers(Thread& thread);

}  // namespace emulator
