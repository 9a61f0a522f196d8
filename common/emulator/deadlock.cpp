#include "common/emulator/deadlock.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/emulator/fault.h"
#include "common/emulator/warp_sync.h"

namespace emulator {
namespace {

using Threads = std::vector<const Thread*>;

std::string what_is_missing(const Mbarrier& barrier) {
  std::string arrivals =
      fmt::format("{} of {}", barrier.pending, counted(barrier.arrivals, "arrival"));
  if (barrier.expected_bytes == 0) return arrivals;
  const int64_t bytes = std::max<int64_t>(barrier.expected_bytes - barrier.landed_bytes, 0);
  return fmt::format("{} and {} of {} bytes", arrivals, bytes, barrier.expected_bytes);
}

std::string what_it_waits_for(const Thread& thread) {
  const Block& block = *thread.block;
  switch (thread.state) {
    case State::kAtMbarrier: {
      const Mbarrier& barrier = *thread.last_wait.barrier;
      return fmt::format("phase {} (parity {}) of {}, which lacks {}", barrier.phase,
                         thread.last_wait.parity, name_at(*thread.cluster, barrier.offset),
                         what_is_missing(barrier));
    }
    case State::kAtBarrier: {
      const WarpBarrier& barrier = *thread.awaited_barrier;
      if (&barrier == &thread.cluster->barrier) {
        return fmt::format("the cluster barrier, with only {} there",
                           counted(std::ssize(barrier.arrived), "warp"));
      }
      return fmt::format("barrier {}, with only {} of {} warps there",
                         &barrier - block.barriers.data(), barrier.arrived.size(),
                         barrier.expected_warps == 0 ? block.alive_warps : barrier.expected_warps);
    }
    case State::kAtWgmma:
      return fmt::format("a wgmma that was issued by only {} of the warpgroup's {} warps",
                         thread.warp->group->pending.front().warps, kGroupWarps);
    default:
      return fmt::format("the warp's other lanes to reach {}", thread.instruction);
  }
}

// The lane that holds up each warp that is alive.
Threads stuck_lanes(const Cluster& cluster) {
  Threads stuck;
  for (const Warp& warp : cluster.warps) {
    if (warp.alive == 0) continue;
    stuck.push_back(*std::ranges::min_element(warp.lanes, {}, [](const Thread* lane) {
      return std::pair(lane->state == State::kExited, lane->state == State::kAtWarp);
    }));
  }
  return stuck;
}

bool wait_together(const Thread& a, const Thread& b) {
  return b.warp == a.warp + 1 && b.block == a.block && b.site == a.site && b.state == a.state &&
         (a.state != State::kAtMbarrier || b.last_wait.barrier == a.last_wait.barrier) &&
         (a.state != State::kAtBarrier || b.awaited_barrier == a.awaited_barrier);
}

// One entry for each run of warps that wait for the same thing at the same line.
std::string list_waits(const Cluster& cluster, const Threads& stuck) {
  std::string list = "No thread can go on, and no copy is in flight.\n";
  for (auto first = stuck.begin(); first != stuck.end();) {
    const Thread& thread = **first;
    auto last = first;
    while (last + 1 != stuck.end() && wait_together(**last, *last[1])) ++last;
    const int warp = thread.index / kWarpLanes;
    list +=
        fmt::format("In block {}, {} for {}:{}", name_of(cluster, *thread.block),
                    first == last ? fmt::format("warp {} waits", warp)
                                  : fmt::format("warps {} to {} wait", warp, warp + (last - first)),
                    what_it_waits_for(thread), quote(cluster, thread.site));
    first = last + 1;
  }
  return list;
}

[[noreturn]] void blame(const Thread& thread, const Rule& cause, std::string_view what) {
  const std::string name = fmt::format("{}: {}", rules::kDeadlock.name, cause.name);
  fail(thread, {name, cause.rule, cause.fix}, what);
}

std::string register_totals(const Thread& thread) {
  const Cluster& cluster = *thread.cluster;
  std::vector<int> counts;
  for (int index = 0; index < cluster.grid.threads; index += kGroupThreads) {
    counts.push_back(cluster.threads[thread.id - thread.index + index].warp->wanted_registers);
  }
  const int entry = cluster.grid.entry_registers;
  return fmt::format(
      "This waits for registers that nobody gives back. The block's warpgroups hold or ask for "
      "{} = {} for each thread, and started with {} x {} = {}.",
      fmt::join(counts, " + "), std::reduce(counts.begin(), counts.end()), counts.size(), entry,
      counts.size() * entry);
}

// Of two producers, one may start on the wrong parity. The other then leaves a barrier partly done,
// although its count is right.
void blame_first_lap(const Threads& at_mbarriers, const std::string& waits) {
  for (const Thread* thread : at_mbarriers) {
    const Mbarrier& barrier = *thread->last_wait.barrier;
    if (barrier.phase > 0 || barrier.phases_seen[thread->index]) continue;
    const auto passed = std::ranges::find(barrier.phases_seen, Time{0});
    if (passed == barrier.phases_seen.end()) continue;
    blame(*thread, rules::kPhase,
          fmt::format("This thread's first wait on {} is for parity 0. That of warp {} was for "
                      "parity 1, and returned at once.\n{}",
                      name_at(*thread->cluster, barrier.offset),
                      (passed - barrier.phases_seen.begin()) / kWarpLanes, waits));
  }
}

// A barrier that is partly done is more likely the cause than one that nothing has reached.
void blame_counts(const Threads& at_mbarriers, const std::string& waits) {
  for (const Thread* thread : at_mbarriers) {
    const Mbarrier& barrier = *thread->last_wait.barrier;
    if (barrier.pending > 0) continue;
    blame(*thread, rules::kExpectTx,
          fmt::format("{}The count of bytes is from {}", waits,
                      quote(*thread->cluster, barrier.expectation)));
  }
  for (const Thread* thread : at_mbarriers) {
    const Mbarrier& barrier = *thread->last_wait.barrier;
    if (barrier.pending == barrier.arrivals && barrier.issued_bytes == 0) continue;
    blame(*thread, rules::kArrivalCount,
          fmt::format("{}The count of arrivals is from {}", waits,
                      quote(*thread->cluster, barrier.init)));
  }
}

}  // namespace

void fail_deadlock(const Cluster& cluster) {
  const Threads stuck = stuck_lanes(cluster);
  Threads at_mbarriers;
  for (const Thread* thread : stuck) {
    if (thread->state == State::kAtSetmaxnreg) {
      check_setmaxnreg_at_exit(cluster);
      blame(*thread, rules::kRegisters, register_totals(*thread));
    }
    if (thread->state == State::kAtMbarrier) at_mbarriers.push_back(thread);
  }
  const std::string waits = list_waits(cluster, stuck);
  blame_first_lap(at_mbarriers, waits);
  blame_counts(at_mbarriers, waits);
  for (const Thread* thread : stuck) {
    if (thread->state == State::kAtWgmma) blame(*thread, rules::kDivergence, waits);
  }
  if (at_mbarriers.empty()) fail(*stuck.front(), rules::kDeadlock, waits);

  // The earliest phase holds up the later ones. In a tie, it is a producer that has to go first,
  // and its barrier is the one that counts more arrivals.
  const Thread& suspect = **std::ranges::min_element(at_mbarriers, {}, [](const Thread* thread) {
    return std::pair(thread->last_wait.barrier->phase, -thread->last_wait.barrier->arrivals);
  });
  const bool has_nothing_happened = std::ranges::all_of(
      at_mbarriers, [](const Thread* thread) { return thread->last_wait.barrier->phase == 0; });
  if (has_nothing_happened && at_mbarriers == stuck) blame(suspect, rules::kPhase, waits);
  fail(suspect, rules::kDeadlock, waits);
}

}  // namespace emulator
