// Facts that only another program knows.
#pragma once

#include <string>

namespace stepgemm {

// The first line that the shell command prints. Empty if it fails.
std::string first_output_line(const std::string& command);

}  // namespace stepgemm
