// The emulator's counters of one launch, summed up for a reader. See docs/reference/tracing.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/emulator/counters.h"
#include "common/numerics/problem.h"
#include "common/runtime/kernel.h"

namespace stepgemm {

struct CounterTotals {
  emulator::BlockCounters sum;
  // Of TMA's loads, if a box counts once when the blocks of a wave ask for it at the same point.
  int64_t distinct_bytes = 0;
  int64_t blocks = 0;
  int64_t tiles = 0;
  // With the blocks dealt to the SMs in turn. The most is also the number of waves.
  int64_t fewest_tiles_on_an_sm = 0;
  int64_t most_tiles_on_an_sm = 0;
  double wave_occupancy = 0;
};

CounterTotals total_counters(const emulator::Counters& counters, const Kernel& kernel,
                             const Shape& shape, int sm_count);

// Each with the name under which the table shows it and a goal asks for it, and its key in JSON.
struct NamedCount {
  const char* name;
  const char* key;
  int64_t value;
};
std::vector<NamedCount> counts_of_order(const CounterTotals& totals);

// Whole lines.
std::string describe_counters(const CounterTotals& totals);

}  // namespace stepgemm
