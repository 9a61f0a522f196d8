// The emulator's counters of one launch, summed up for a reader. docs/tracing.md defines them.
#pragma once

#include <cstdint>
#include <string>

#include "common/emulator/counters.h"
#include "common/numerics/problem.h"
#include "common/runtime/kernel.h"

namespace stepgemm {

struct CounterTotals {
  emulator::BlockCounters sum;
  int64_t blocks = 0;
  int64_t tiles = 0;
  // With the blocks dealt to the SMs in turn. The most is also the number of waves.
  int64_t fewest_tiles_on_an_sm = 0;
  int64_t most_tiles_on_an_sm = 0;
  double wave_occupancy = 0;
};

CounterTotals total_counters(const emulator::Counters& counters, const Kernel& kernel,
                             const Shape& shape, int sm_count);

// Whole lines.
std::string describe_counters(const CounterTotals& totals);

}  // namespace stepgemm
