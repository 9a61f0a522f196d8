// The commands, for step 20. Each says whether every result was correct.
#pragma once

#include "bench/bench.h"
#include "bench/contender.h"
#include "cli/device_choice.h"
#include "steps/20_quantize/launch.h"

namespace stepgemm {

bool run_quantize(const KernelChoice& kernel, const Shape& shape, const DeviceChoice& choice,
                  uint64_t seed);

// Without constants, shapes or a kernel, it also times the variants and the hot table.
bool bench_quantize(const BenchOptions& options);

// The last line of the ladder's checks, and the last table of its times.
bool check_quantize_for_ladder(Device& device, const Shape& shape);
bool time_quantize_for_ladder(Device& gpu, const Shape& shape);

}  // namespace stepgemm
