#include "common/emulator/deadlock.h"

#include <algorithm>

#include "common/emulator/fault.h"
#include "common/emulator/shared_memory.h"

namespace emulator {
namespace {

std::string what_it_waits_for(const Thread& thread) {
  const Block& block = *thread.block;
  switch (thread.state) {
    case State::kAtMbarrier: {
      const Mbarrier& barrier = *thread.last_wait.barrier;
      return fmt::format(
          "phase {} (parity {}) of {}, which lacks {} of {} arrivals and {} of {} bytes",
          barrier.phase, thread.last_wait.parity, name_of(barrier), barrier.pending,
          barrier.arrivals, std::max<int64_t>(barrier.expected_bytes - barrier.landed_bytes, 0),
          barrier.expected_bytes);
    }
    case State::kAtBarrier: {
      const WarpBarrier& barrier = *thread.awaited_barrier;
      if (&barrier == &thread.cluster->barrier) {
        return fmt::format("the cluster barrier, which only {} warps have reached",
                           barrier.arrived.size());
      }
      return fmt::format("barrier {}, which {} of {} warps have reached",
                         &barrier - block.barriers.data(), barrier.arrived.size(),
                         barrier.expected_warps == 0 ? block.alive_warps : barrier.expected_warps);
    }
    case State::kAtWgmma:
      return fmt::format("a wgmma that only {} of the warpgroup's {} warps have issued",
                         thread.warp->group->pending.front().warps, kGroupWarps);
    case State::kAtSetmaxnreg:
      return fmt::format("registers: a thread has {}, and the pool has {} more for one warp",
                         thread.warp->registers, block.spare_registers);
    default:
      return fmt::format("the warp's other lanes to reach {}", thread.instruction);
  }
}

// The lane that holds up each warp that is alive.
std::vector<const Thread*> stuck_lanes(const Cluster& cluster) {
  std::vector<const Thread*> stuck;
  for (const Warp& warp : cluster.warps) {
    if (warp.alive == 0) continue;
    stuck.push_back(*std::ranges::min_element(warp.lanes, {}, [](const Thread* lane) {
      return std::pair(lane->state == State::kExited, lane->state == State::kAtWarp);
    }));
  }
  return stuck;
}

// One entry for each run of warps that wait for the same thing at the same line.
std::string list_waits(const Cluster& cluster, const std::vector<const Thread*>& stuck) {
  std::string list = "No thread can go on, and no copy is in flight.\n";
  for (auto first = stuck.begin(); first != stuck.end();) {
    const Thread& thread = **first;
    const std::string wait = what_it_waits_for(thread);
    auto last = first;
    while (last + 1 != stuck.end() && last[1]->warp == (*last)->warp + 1 &&
           last[1]->block == thread.block && last[1]->site == thread.site &&
           what_it_waits_for(*last[1]) == wait) {
      ++last;
    }
    const int warp = thread.index / kWarpLanes;
    list +=
        fmt::format("In block {}, {} for {}:{}", cluster.block_index(*thread.block),
                    first == last ? fmt::format("warp {} waits", warp)
                                  : fmt::format("warps {} to {} wait", warp, warp + (last - first)),
                    wait, quote(cluster, thread.site));
    first = last + 1;
  }
  return list;
}

}  // namespace

void fail_deadlock(const Cluster& cluster) {
  for (const Thread& thread : cluster.threads) {
    if (thread.state == State::kAtUnwritten) fail_unwritten(thread);
  }
  const std::vector<const Thread*> stuck = stuck_lanes(cluster);
  const std::string waits = list_waits(cluster, stuck);
  const auto blame = [&](const Rule& cause, const auto& is_culprit) {
    const auto culprit = std::ranges::find_if(stuck, is_culprit);
    if (culprit == stuck.end()) return;
    const std::string name = fmt::format("{}: {}", rules::kDeadlock.name, cause.name);
    fail(**culprit, {name, cause.rule, cause.fix}, waits);
  };
  const auto at_mbarrier = [](const auto& is_suspect) {
    return [=](const Thread* thread) {
      return thread->state == State::kAtMbarrier && is_suspect(*thread->last_wait.barrier);
    };
  };
  const auto is_untouched = at_mbarrier([](const Mbarrier& barrier) {
    return barrier.phase == 0 && barrier.pending == barrier.arrivals && barrier.issued_bytes == 0;
  });

  // A barrier that is partly done is more likely the cause than one that nothing has reached.
  blame(rules::kRegisters,
        [](const Thread* thread) { return thread->state == State::kAtSetmaxnreg; });
  blame(rules::kExpectTx,
        at_mbarrier([](const Mbarrier& barrier) { return barrier.pending == 0; }));
  blame(rules::kArrivalCount, at_mbarrier([](const Mbarrier& barrier) {
          return barrier.pending < barrier.arrivals || barrier.issued_bytes > 0;
        }));
  blame(rules::kDivergence, [](const Thread* thread) { return thread->state == State::kAtWgmma; });
  if (std::ranges::all_of(stuck, is_untouched)) blame(rules::kPhase, is_untouched);
  fail(*stuck.front(), rules::kDeadlock, waits);
}

}  // namespace emulator
