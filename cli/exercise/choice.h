// Which exercise a learner means.
#pragma once

#include <span>
#include <string_view>

#include "cli/exercise/catalog.h"
#include "cli/exercise/workspace.h"

namespace stepgemm::exercise {

// The exercises that `name` may mean: one, those of a step, or with an empty name all.
// Throws InputError if there are none.
std::vector<const Exercise*> named(std::span<const Exercise> catalog, std::string_view name);

// The one that was started last, or else the first.
const Exercise& in_work(std::span<const Exercise* const> candidates, const Workspace& workspace);

// That one if it is unsolved, or else the next that is. Null if all are solved.
const Exercise* to_start(std::span<const Exercise* const> candidates, const Workspace& workspace);

}  // namespace stepgemm::exercise
