// What a launch asks of the machine, counted exactly. See docs/reference/tracing.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace emulator {

// Of the loads, or of the stores.
struct Traffic {
  int64_t thread_bytes = 0;  // of global memory, by threads
  int64_t sectors = 0;       // that their warps touch in doing so
  int64_t tma_bytes = 0;
  int64_t bank_conflicts = 0;
};

// What is under way at once. Each follows from what a warp has started and not yet waited for, so
// none depends on the schedule, or on any model of time.
struct Overlap {
  int64_t early_loads = 0;    // TMA loads that start before the last box of their map has been used
  int64_t queued_groups = 0;  // of wgmmas, committed behind one that still runs
  int64_t hidden_store_bytes = 0;  // that TMA stores for a warp whose wgmmas still run
  int64_t loads_before_wait = 0;   // TMA loads by a thread that has not waited for the grid before
  // These two stand in the way of it.
  int64_t loads_by_multipliers = 0;  // TMA loads by a warp that has started wgmmas
  int64_t late_barriers = 0;         // mbarriers that are set up after griddepcontrol.wait
};

struct LoadedBox {
  const void* first = nullptr;  // in global memory
  int64_t bytes = 0;
};

// Something that has happened to an mbarrier, and the state in which that has left it.
struct BarrierEvent {
  const char* what = nullptr;  // docs/reference/command-line.md lists the words
  int warp = 0;                // or kNoWarp, if the hardware did it
  uint32_t offset = 0;         // of the barrier
  std::string name;            // of the barrier, only in its first event
  int64_t phase = 0;
  int missing_arrivals = 0;
  int64_t expected_bytes = 0;
  int64_t landed_bytes = 0;

  static constexpr int kNoWarp = -1;
};

struct BlockCounters {
  Traffic loads;
  Traffic stores;
  int64_t wgmmas = 0;
  int64_t multiplications = 0;  // of the wgmmas
  int64_t wgmma_groups = 0;
  int64_t shuffles = 0;  // of a warp
  Overlap overlap;
  std::vector<LoadedBox> boxes;              // in the order of their TMA loads
  std::vector<BarrierEvent> barrier_events;  // only of the grid's first block
};

// An entry for each block. A block runs on one thread of the host, so none needs a lock.
using Counters = std::vector<BlockCounters>;

}  // namespace emulator
