#include "common/emulator/warp_sync.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

bool is_alive(const Thread* lane) { return lane->state != State::kExited; }

void open_if_complete(WarpBarrier& barrier, int alive_warps) {
  const int expected = barrier.expected_warps == 0 ? alive_warps : barrier.expected_warps;
  if (barrier.arrived.empty() || std::ssize(barrier.arrived) < expected) return;
  barrier.released.set(barrier.agent, ++barrier.openings);
  const auto released = std::make_shared<const Clock>(std::move(barrier.released));
  for (Thread* waiter : barrier.waiters) {
    waiter->acquire(released);
    waiter->wake();
  }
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
  for (const Thread* lane : leader.warp->lanes) {
    if (!is_alive(lane) || operands_of<int>(lane) == operand) continue;
    fail(leader, rules::kDivergence,
         fmt::format("Lane {} gives {} the operand {}, and lane {} gives it {}.", leader.lane(),
                     leader.instruction, operand, lane->lane(), operands_of<int>(lane)));
  }
}

}  // namespace

bool gather_warp(Thread& thread, const void* operands, Stores stores) {
  Warp& warp = *thread.warp;
  thread.operands = operands;
  thread.warp_site = thread.site;
  if (++warp.gathered < warp.alive) {
    thread.sleep(State::kAtWarp);
    // Only the exit of the last missing lane makes a sleeper the leader.
    if (!std::exchange(thread.leads, false)) return false;
  }
  warp.gathered = 0;
  if (BlockCounters* counters = counters_of(thread)) warp.requests.settle(*counters);

  Clock joined = *thread.known;
  const Clock* last_joined = thread.known.get();
  for (Thread* lane : warp.lanes) {
    if (!is_alive(lane)) continue;
    if (std::string_view(lane->instruction) != thread.instruction) {
      fail(thread, rules::kDivergence,
           fmt::format("Lane {} is at this {}, while lane {} is at {}:{}", thread.lane(),
                       thread.instruction, lane->lane(), lane->instruction,
                       quote(*thread.cluster, lane->site)));
    }
    if (lane->known.get() != last_joined) joined.join(*(last_joined = lane->known.get()));
    if (stores == Stores::kPublished) joined.set(stores_of(lane->id), lane->time);
    joined.set(progress_of(lane->id), lane->time);
    ++lane->time;
  }
  thread.known = std::make_shared<const Clock>(std::move(joined));
  return true;
}

void dismiss_warp(Thread& leader) {
  for (Thread* lane : leader.warp->lanes) {
    if (!is_alive(lane)) continue;
    lane->known = leader.known;
    lane->wake();
  }
  leader.maybe_yield();
}

void require_full_warp(const Thread& leader) {
  if (leader.warp->alive == kWarpLanes) return;
  fail(leader, rules::kDivergence,
       fmt::format("{} needs all {} lanes, and only {} are alive.", leader.instruction, kWarpLanes,
                   leader.warp->alive));
}

int broadcast_lane_0(Thread& thread, int value) {
  int* const slot = &value;
  as_warp(thread, static_cast<const void*>(&slot), [&] {
    require_full_warp(thread);
    const std::vector<Thread*>& lanes = thread.warp->lanes;
    for (const Thread* lane : lanes) *operands_of<int*>(lane) = *operands_of<int*>(lanes[0]);
  });
  return value;
}

float exchange_lanes(Thread& thread, float value, int mask) {
  struct Exchange {
    float given;
    int partner;
    float* taken;
  };
  float taken = 0;
  // The hardware reads only the mask's low five bits.
  const Exchange own = {value, (thread.lane() ^ mask) & (kWarpLanes - 1), &taken};
  as_warp(thread, &own, [&] {
    require_full_warp(thread);
    const std::vector<Thread*>& lanes = thread.warp->lanes;
    for (const Thread* lane : lanes) {
      const auto& exchange = operands_of<Exchange>(lane);
      *exchange.taken = operands_of<Exchange>(lanes[exchange.partner]).given;
    }
  });
  return taken;
}

void named_barrier(Thread& thread, int id, int threads, bool waits) {
  const int block_threads = thread.cluster->grid.threads;
  if (id < 0 || id >= kNamedBarriers || threads < 0 || threads % kWarpLanes != 0 ||
      threads >= block_threads + kWarpLanes) {
    fail(thread, rules::kOperand,
         fmt::format("This names barrier {} for {} threads. There are {} barriers, and they count "
                     "whole warps of the block's {} threads.",
                     id, threads, kNamedBarriers, block_threads));
  }
  as_warp<Stores::kPublished>(thread, &id, [&] {
    require_uniform(thread, id);
    WarpBarrier& barrier = thread.block->barriers.at(id);
    const int alive = thread.block->alive_warps;
    const auto count = [&](int warps) { return (warps == 0 ? alive : warps) * kWarpLanes; };
    if (!barrier.arrived.empty() && count(barrier.expected_warps) != count(threads / kWarpLanes)) {
      fail(thread, rules::kOperand,
           fmt::format("This counts {} threads on barrier {}, which is already counting {}.",
                       count(threads / kWarpLanes), id, count(barrier.expected_warps)));
    }
    Time& last_arrival = thread.warp->barrier_arrivals.at(id);
    if (!thread.knows(barrier.agent, last_arrival)) {
      fail(thread, rules::kBarrierReuse,
           fmt::format("This warp arrives on barrier {} again, and nothing makes it wait until the "
                       "barrier has opened since its last arrival.",
                       id));
    }
    last_arrival = barrier.openings + 1;
    barrier.expected_warps = threads / kWarpLanes;
    thread.release(barrier.released);
    arrive(thread, barrier, alive, waits);
  });
}

void cluster_barrier(Thread& thread, bool relaxed) {
  if (!gather_warp(thread, nullptr, relaxed ? Stores::kHidden : Stores::kPublished)) return;
  Cluster& cluster = *thread.cluster;
  if (relaxed) {
    thread.release_relaxed(cluster.barrier.released);
  } else {
    thread.release(cluster.barrier.released);
  }
  arrive(thread, cluster.barrier, alive_warps(cluster), true);
  dismiss_warp(thread);
}

void set_max_registers(Thread& thread, int registers, bool raises) {
  constexpr int kFewest = 24;
  constexpr int kMost = 256;
  constexpr int kStep = 8;
  as_warp(thread, &registers, [&] {
    require_full_warp(thread);
    require_uniform(thread, registers);
    if (registers < kFewest || registers > kMost || registers % kStep != 0) {
      fail(thread, rules::kRegisters,
           fmt::format("setmaxnreg takes a multiple of {} from {} to {}, not {}.", kStep, kFewest,
                       kMost, registers));
    }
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

void leave_barriers(Thread& thread) {
  Warp& warp = *thread.warp;
  if (--warp.alive > 0) {
    if (warp.gathered == warp.alive) {
      Thread& leader = **std::ranges::find_if(warp.lanes, is_alive);
      leader.leads = true;
      leader.wake();
    }
    return;
  }
  if (BlockCounters* counters = counters_of(thread)) warp.requests.settle(*counters);
  Block& block = *thread.block;
  --block.alive_warps;
  for (WarpBarrier& barrier : block.barriers) open_if_complete(barrier, block.alive_warps);
  open_if_complete(thread.cluster->barrier, alive_warps(*thread.cluster));
}

}  // namespace emulator
