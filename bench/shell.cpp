#include "bench/shell.h"

#include <cstdio>

namespace stepgemm {

std::string first_output_line(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are this program's own
  FILE* pipe = popen((command + " 2>/dev/null").c_str(), "r");
  if (pipe == nullptr) return "";
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  return pclose(pipe) == 0 ? output.substr(0, output.find('\n')) : "";
}

}  // namespace stepgemm
