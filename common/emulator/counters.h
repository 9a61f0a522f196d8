// What a launch asks of the machine, counted exactly. docs/tracing.md defines each figure.
#pragma once

#include <cstdint>
#include <vector>

namespace emulator {

// Of the loads, or of the stores.
struct Traffic {
  int64_t thread_bytes = 0;  // of global memory, by threads
  int64_t sectors = 0;       // that their warps touch in doing so
  int64_t tma_bytes = 0;
  int64_t bank_conflicts = 0;
};

struct BlockCounters {
  Traffic loads;
  Traffic stores;
  int64_t wgmmas = 0;
  int64_t multiplications = 0;  // of the wgmmas
};

// An entry for each block. A block runs on one thread of the host, so none needs a lock.
using Counters = std::vector<BlockCounters>;

}  // namespace emulator
