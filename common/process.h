// Other programs: those that this one runs, and a debugger that runs it.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace stepgemm {

struct ProcessOptions {
  bool inherits_output = false;  // it writes to this program's streams, and `output` stays empty
  std::map<std::string, std::string> environment = {};  // on top of this program's
};

struct ProcessResult {
  bool started = false;
  int exit_code = 0;
  int signal = 0;      // that ended it, if one did
  std::string output;  // standard output and standard error together

  [[nodiscard]] bool succeeded() const { return started && exit_code == 0 && signal == 0; }
};

// Waits for the program, which is sought on PATH. In a host that ignores SIGCHLD or reaps all
// children, there is no status to get, and every program seems to succeed.
ProcessResult run_process(const std::vector<std::string>& command,
                          const ProcessOptions& options = {});

bool is_debugged();

}  // namespace stepgemm
