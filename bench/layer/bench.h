// The table and the result file's rows of the steps that run a whole layer.
#pragma once

#include "bench/result_file.h"

namespace stepgemm {

// Checks and times the entries, prints them, and adds them to `fields` as `layers`. False if any is
// wrong.
bool bench_layers(Device& gpu, const std::vector<Trial>& trials, uint64_t seed, Json& fields);

}  // namespace stepgemm
