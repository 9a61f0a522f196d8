// Instructions that a whole warp runs together, and the barriers between warps.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// Any warp-wide instruction makes the lanes meet, but only a barrier, such as __syncwarp, lets them
// see each other's stores.
enum class Stores : uint8_t { kHidden, kPublished };

// Waits for the other live lanes among `members`. True in one, which then knows how far they are.
bool gather_warp(Thread& thread, void* operands, Stores stores, uint32_t members = kAllLanes);
// Lets those lanes go on, knowing all that the leader does.
void dismiss_warp(Thread& leader);

// Runs `action` once, in one lane, when they have all reached the same instruction. It finds each
// lane's `operands` through operands_of.
template <Stores kStores = Stores::kHidden, typename Action>
void as_warp(Thread& thread, void* operands, const Action& action, uint32_t members = kAllLanes) {
  if (!gather_warp(thread, operands, kStores, members)) return;
  action();
  dismiss_warp(thread);
}

template <typename Operands>
Operands& operands_of(const Thread* lane) {
  return *static_cast<Operands*>(lane->operands);
}

// For an instruction that needs all 32 lanes, and not only those that are alive.
void require_full_warp(const Thread& leader);

// Shuffles and votes. Each lane gives a value, and takes what it likes from all that were given.
// `present` has a bit for each lane that gave one.
using LaneValues = std::array<uint64_t, kWarpLanes>;
using Choice = std::function<uint64_t(const LaneValues& values, uint32_t present)>;
uint64_t exchange(Thread& thread, uint32_t members, uint64_t value, const Choice& choose);
// From a lane that takes no part, a card gives any value. This gives the thread's own.
uint64_t shuffle(Thread& thread, uint32_t members, uint64_t value, int source_lane);
uint32_t ballot(Thread& thread, uint32_t members, bool vote);

// When no lane of the warp can run: lets those in State::kInStep go on that are furthest behind.
// Each then has them all as its `members`.
void wake_lanes_in_step(const Warp& warp);

// `threads` is 0 for all live threads of the block. Those that wait learn all their votes.
Votes named_barrier(Thread& thread, int id, int threads, bool waits, bool vote = false);
void arrive_on_cluster_barrier(Thread& thread, bool relaxed);
void wait_on_cluster_barrier(Thread& thread);
void set_max_registers(Thread& thread, int registers, bool raises);
// When no thread of the cluster can go on.
void check_setmaxnreg_at_exit(const Cluster& cluster);

// Takes a thread that has ended out of the barriers that count on it.
void leave_barriers(Thread& thread);

}  // namespace emulator
