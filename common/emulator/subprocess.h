// Runs another program: the compiler, or addr2line.
#pragma once

#include <string>
#include <vector>

namespace emulator {

struct ProcessResult {
  bool started = false;
  bool succeeded = false;
  std::string output;  // standard output and standard error together
};

ProcessResult run_process(const std::vector<std::string>& command);

}  // namespace emulator
