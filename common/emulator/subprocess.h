// Other programs: the compiler and addr2line, which this one runs, and a debugger that runs it.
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

bool is_debugged();

}  // namespace emulator
