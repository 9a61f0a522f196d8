#include "common/emulator/warp_sync.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

// Calls `action` for each live lane that runs the thread's warp-wide instruction.
template <typename Action>
void for_each_member(const Thread& thread, const Action& action) {
  const Warp& warp = *thread.warp;
  for_each_bit(thread.members & warp.alive, [&](int lane) { action(warp.lanes[lane]); });
}

// If all the lanes that the thread waits for have come, they count as gathered no more.
bool take_if_complete(const Thread& thread) {
  Warp& warp = *thread.warp;
  const uint32_t needed = thread.members & warp.alive;
  if ((warp.gathered & needed) != needed) return false;
  bool agree = true;
  for_each_member(
      thread, [&](const Thread* lane) { agree = agree && (lane->members & warp.alive) == needed; });
  if (agree) warp.gathered &= ~needed;
  return agree;
}

void open_if_complete(WarpBarrier& barrier, int alive_warps) {
  const int expected = barrier.expected_warps == 0 ? alive_warps : barrier.expected_warps;
  if (barrier.arrived.empty() || std::ssize(barrier.arrived) < expected) return;
  barrier.released.set(barrier.agent, ++barrier.openings);
  barrier.last_released = std::make_shared<const Clock>(std::move(barrier.released));
  for (Thread* waiter : barrier.waiters) {
    waiter->acquire(barrier.last_released);
    waiter->warp->votes = barrier.votes;
    waiter->wake();
  }
  barrier.votes = {};
  barrier.released = {};
  barrier.arrived.clear();
  barrier.waiters.clear();
}

int alive_warps(const Cluster& cluster) {
  int warps = 0;
  for (const Block& block : cluster.blocks) warps += block.alive_warps;
  return warps;
}

// Counts the leader's warp, whose knowledge is already in the barrier's clock.
void arrive(Thread& leader, WarpBarrier& barrier, int alive, bool waits) {
  barrier.arrived.push_back(leader.warp);
  if (waits) barrier.waiters.push_back(&leader);
  open_if_complete(barrier, alive);
  if (waits && !barrier.arrived.empty()) {
    leader.awaited_barrier = &barrier;
    leader.sleep(State::kAtBarrier);
  }
}

void require_uniform(const Thread& leader, int operand) {
  for_each_member(leader, [&](const Thread* lane) {
    if (operands_of<int>(lane) == operand) return;
    fail(leader, rules::kDivergence,
         fmt::format("Lane {} gives {} the operand {}, and lane {} gives it {}.", leader.lane(),
                     leader.instruction, operand, lane->lane(), operands_of<int>(lane)));
  });
}

}  // namespace

bool gather_warp(Thread& thread, void* operands, Stores stores, uint32_t members) {
  Warp& warp = *thread.warp;
  if ((members >> thread.lane() & 1) == 0) {
    fail(thread, rules::kDivergence,
         fmt::format("Lane {} runs this {}, but is not in its mask {:#010x}.", thread.lane(),
                     thread.instruction, members));
  }
  thread.operands = operands;
  thread.members = members;
  thread.warp_site = thread.site;
  warp.gathered |= 1U << thread.lane();
  if (!take_if_complete(thread)) {
    thread.sleep(State::kAtWarp);
    // Only the exit of the last missing lane makes a sleeper the leader.
    if (!std::exchange(thread.leads, false)) return false;
  }
  if (BlockCounters* counters = counters_of(thread)) warp.requests.settle(*counters);

  Clock joined = *thread.known;
  const Clock* last_joined = thread.known.get();
  for_each_member(thread, [&](Thread* lane) {
    if (lane->instruction != thread.instruction &&
        std::string_view(lane->instruction) != thread.instruction) {
      fail(thread, rules::kDivergence,
           fmt::format("Lane {} is at this {}, while lane {} is at {}:{}", thread.lane(),
                       thread.instruction, lane->lane(), lane->instruction,
                       quote(*thread.cluster, lane->site)));
    }
    if (lane->known.get() != last_joined) joined.join(*(last_joined = lane->known.get()));
    if (stores == Stores::kPublished) joined.set(stores_of(lane->id), lane->time);
    joined.set(progress_of(lane->id), lane->time);
    ++lane->time;
  });
  thread.known = std::make_shared<const Clock>(std::move(joined));
  return true;
}

void dismiss_warp(Thread& leader) {
  for_each_member(leader, [&](Thread* lane) {
    lane->known = leader.known;
    lane->wake();
  });
  leader.maybe_yield();
}

void require_full_warp(const Thread& leader) {
  if (leader.warp->alive == kAllLanes) return;
  fail(leader, rules::kDivergence,
       fmt::format("{} needs all {} lanes, and only {} are alive.", leader.instruction, kWarpLanes,
                   std::popcount(leader.warp->alive)));
}

uint64_t exchange(Thread& thread, uint32_t members, uint64_t value, const Choice& choose) {
  struct Offer {
    uint64_t* value;
    const Choice* choose;
  };
  Offer own = {&value, &choose};
  const auto hand_round = [&] {
    LaneValues values = {};
    for_each_member(thread, [&](const Thread* lane) {
      values.at(lane->lane()) = *operands_of<Offer>(lane).value;
    });
    for_each_member(thread, [&](const Thread* lane) {
      const auto& offer = operands_of<Offer>(lane);
      *offer.value = (*offer.choose)(values, members & thread.warp->alive);
    });
  };
  as_warp(thread, &own, hand_round, members);
  return value;
}

uint64_t shuffle(Thread& thread, uint32_t members, uint64_t value, int source_lane) {
  count_shuffle(thread);
  return exchange(thread, members, value, [=](const LaneValues& values, uint32_t present) {
    return (present >> source_lane & 1) != 0 ? values.at(source_lane) : value;
  });
}

uint32_t ballot(Thread& thread, uint32_t members, bool vote) {
  const uint64_t bit = uint64_t{vote} << thread.lane();
  return exchange(thread, members, bit, [](const LaneValues& values, uint32_t /*present*/) {
    return std::reduce(values.begin(), values.end());
  });
}

void wake_lanes_in_step(const Warp& warp) {
  Site first = nullptr;
  for (const Thread* lane : warp.lanes) {
    if (lane->state == State::kInStep && (first == nullptr || lane->site < first))
      first = lane->site;
  }
  if (first == nullptr) return;
  for (Thread* lane : warp.lanes) {
    if (lane->state == State::kInStep && lane->site == first) lane->wake();
  }
  for_each_bit(warp.runnable, [&](int lane) { warp.lanes[lane]->members = warp.runnable; });
}

Votes named_barrier(Thread& thread, int id, int threads, bool waits, bool vote) {
  const int block_threads = thread.cluster->grid.threads;
  if (id < 0 || id >= kNamedBarriers || threads < 0 || threads % kWarpLanes != 0 ||
      threads >= block_threads + kWarpLanes) {
    fail(thread, rules::kOperand,
         fmt::format("This names barrier {} for {} threads. There are {} barriers, and they count "
                     "whole warps of the block's {} threads.",
                     id, threads, kNamedBarriers, block_threads));
  }
  thread.finish_loads();
  thread.has_loaded = thread.has_stored = false;
  std::array<int, 2> operands = {id, vote ? 1 : 0};
  as_warp<Stores::kPublished>(thread, operands.data(), [&] {
    require_uniform(thread, id);
    WarpBarrier& barrier = thread.block->barriers.at(id);
    for_each_member(thread, [&](const Thread* lane) {
      ++barrier.votes.threads;
      barrier.votes.yes += operands_of<decltype(operands)>(lane).back();
    });
    const int alive = thread.block->alive_warps;
    const auto count = [&](int warps) { return (warps == 0 ? alive : warps) * kWarpLanes; };
    if (!barrier.arrived.empty() && count(barrier.expected_warps) != count(threads / kWarpLanes)) {
      fail(thread, rules::kOperand,
           fmt::format("This counts {} threads on barrier {}, which is already counting {}.",
                       count(threads / kWarpLanes), id, count(barrier.expected_warps)));
    }
    Time& last_arrival = thread.warp->barrier_arrivals.at(id);
    if (!thread.knows(barrier.agent, last_arrival)) {
      fail_if_strict(*thread.cluster, thread.access(Access::kWgmma), rules::kBarrierReuse, [&] {
        return fmt::format(
            "This warp arrives on barrier {} again, and nothing makes it wait until the barrier "
            "has "
            "opened since its last arrival.",
            id);
      });
    }
    last_arrival = barrier.openings + 1;
    barrier.expected_warps = threads / kWarpLanes;
    thread.release(barrier.released);
    arrive(thread, barrier, alive, waits);
  });
  return thread.warp->votes;
}

void arrive_on_cluster_barrier(Thread& thread, bool relaxed) {
  thread.finish_loads();
  if (!gather_warp(thread, nullptr, relaxed ? Stores::kHidden : Stores::kPublished)) return;
  Cluster& cluster = *thread.cluster;
  if (thread.warp->cluster_arrival) {
    fail(thread, rules::kClusterBarrier, "This warp has not waited since its last arrival.");
  }
  thread.warp->cluster_arrival = cluster.barrier.openings + 1;
  if (relaxed) {
    thread.release_relaxed(cluster.barrier.released);
  } else {
    thread.release(cluster.barrier.released);
  }
  arrive(thread, cluster.barrier, alive_warps(cluster), false);
  dismiss_warp(thread);
}

void wait_on_cluster_barrier(Thread& thread) {
  thread.has_loaded = thread.has_stored = false;
  as_warp(thread, nullptr, [&] {
    WarpBarrier& barrier = thread.cluster->barrier;
    const std::optional<Time> arrival = std::exchange(thread.warp->cluster_arrival, std::nullopt);
    if (!arrival) fail(thread, rules::kClusterBarrier, "This warp has not arrived.");
    if (barrier.openings >= *arrival) return thread.acquire(barrier.last_released);
    barrier.waiters.push_back(&thread);
    thread.awaited_barrier = &barrier;
    thread.sleep(State::kAtBarrier);
  });
}

void set_max_registers(Thread& thread, int registers, bool raises) {
  constexpr int kFewest = 24;
  constexpr int kMost = 256;
  as_warp(thread, &registers, [&] {
    require_full_warp(thread);
    require_uniform(thread, registers);
    if (registers < kFewest || registers > kMost || registers % kRegisterStep != 0) {
      fail(thread, rules::kRegisters,
           fmt::format("setmaxnreg takes a multiple of {} from {} to {}, not {}.", kRegisterStep,
                       kFewest, kMost, registers));
    }
    const LaunchBounds bounds = thread.cluster->grid.program->launch_bounds();
    const bool is_kept = bounds.registers != 0 || (bounds.threads != 0 && bounds.blocks != 0);
    if (!is_kept && bounds.threads == 0) {
      fail_if_strict(*thread.cluster, thread.access(Access::kWgmma), rules::kLaunchBounds,
                     [] { return "This trades registers in a kernel that has no bounds."; });
    } else if (!is_kept) {
      warn(thread, rules::kLaunchBounds,
           [] { return "The bounds lack their second number, so ptxas drops this."; });
    }
    if (!is_kept && !thread.cluster->grid.is_strict) return;
    ++thread.warp->setmaxnregs;
    thread.warp->last_setmaxnreg = thread.site;
    // A block with room for the most in every thread starts with the largest count that it names.
    if (thread.cluster->grid.entry_registers >= kMost) return;
    Block& block = *thread.block;
    const int more = registers - thread.warp->registers;
    if (raises ? more < 0 : more > 0) {
      fail(thread, rules::kRegisters,
           fmt::format("{} cannot take a thread from {} registers to {}.", thread.instruction,
                       thread.warp->registers, registers));
    }
    thread.warp->wanted_registers = registers;
    while (more > block.spare_registers) {
      block.register_waiters.push_back(&thread);
      thread.sleep(State::kAtSetmaxnreg);
    }
    block.spare_registers -= more;
    thread.warp->registers = registers;
    for (Thread* waiter : std::exchange(block.register_waiters, {})) waiter->wake();
  });
}

void check_setmaxnreg_at_exit(const Cluster& cluster) {
  for (const Warp& warp : cluster.warps) {
    std::vector<int> skipping;
    for (const Warp& other : cluster.warps) {
      if (other.group != warp.group || other.setmaxnregs >= warp.setmaxnregs) continue;
      skipping.push_back(other.lanes.front()->index / kWarpLanes);
    }
    if (skipping.empty()) continue;
    Access setmaxnreg = warp.lanes.front()->access(Access::kWgmma);  // which is also warp-wide
    setmaxnreg.site = warp.last_setmaxnreg;
    fail(cluster, setmaxnreg, rules::kSkippedSetmaxnreg,
         fmt::format("This warp runs it, but {} {} of its warpgroup never did.",
                     skipping.size() == 1 ? "warp" : "warps", fmt::join(skipping, ", ")));
  }
}

void leave_barriers(Thread& thread) {
  Warp& warp = *thread.warp;
  warp.alive &= ~(1U << thread.lane());
  for_each_bit(warp.gathered, [&](int lane) {
    Thread& waiter = *warp.lanes[lane];
    if (!take_if_complete(waiter)) return;
    waiter.leads = true;
    waiter.wake();
  });
  if (warp.alive != 0) return;
  if (BlockCounters* counters = counters_of(thread)) warp.requests.settle(*counters);
  Block& block = *thread.block;
  --block.alive_warps;
  for (WarpBarrier& barrier : block.barriers) open_if_complete(barrier, block.alive_warps);
  // A warp that has ended counts as having arrived, but not twice.
  WarpBarrier& of_cluster = thread.cluster->barrier;
  std::erase(of_cluster.arrived, &warp);
  open_if_complete(of_cluster, alive_warps(*thread.cluster));
}

}  // namespace emulator
