// The table and the result file's rows of a step that casts, which is timed in GB/s.
#pragma once

#include "bench/result_file.h"

namespace stepgemm {

// The shapes of `stepgemm bench 20`.
inline const std::vector<Shape> kCastShapes = {{16384, 16384, 7168}, {4096, 4096, 7168}};

// Checks and times the entries, prints them, and adds them to `fields` as `casts` and `hot_table`.
// The `whole_lesson` has the lesson's variants and its hot table too. False if any is wrong.
bool bench_casts(Device& gpu, std::vector<Trial> trials, bool whole_lesson, uint64_t seed,
                 Json& fields);

}  // namespace stepgemm
