// Checks a learner's files on the emulator.
#pragma once

#include <filesystem>

#include "cli/exercise/catalog.h"

namespace stepgemm::exercise {

enum class Verdict : uint8_t { kWrong, kGoalMissed, kSolved };

// Prints a line for each run and goal, and the first failure in full, on stderr. `kernel` is the
// learner's copy of Exercise::source. Throws InputError if it does not compile.
Verdict check(const Exercise& exercise, const std::filesystem::path& kernel);

// Prints the kernel's time, if the exercise is about speed and there is a GPU.
void time_on_gpu(const Exercise& exercise, const std::filesystem::path& kernel);

}  // namespace stepgemm::exercise
