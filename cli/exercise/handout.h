// Makes an exercise's files from the real sources.
#pragma once

#include <map>
#include <string>

#include "cli/exercise/catalog.h"

namespace stepgemm::exercise {

// The text of each file, by its name.
using Files = std::map<std::string, std::string>;

struct Handout {
  // The step's kernel, and those of its own headers that it includes, to lie side by side.
  Files files;
  Files solution;
  // A unified diff from `files` to `solution`.
  std::string changes;
};

// Throws InputError if an edit no longer finds its place.
Handout make_handout(const Exercise& exercise);

}  // namespace stepgemm::exercise
