// `stepgemm sass`: shows, compares or writes machine code. It needs no card.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

struct SassOptions {
  // One or two, each STEP, STEP:NAME=VALUE,..., auto, or FILE.cubin.
  std::vector<std::string> subjects;
  // As for `run`, and for each subject.
  std::vector<std::string> constants;
  std::filesystem::path kernel;
  Shape shape = {.m = 4096, .n = 4096, .k = 4096};
  int sms = 132;  // an H100 SXM's
  bool whole = false;
  std::filesystem::path out;
};

// Throws InputError, before it prints or writes anything.
void sass_command(const SassOptions& options);

}  // namespace stepgemm
