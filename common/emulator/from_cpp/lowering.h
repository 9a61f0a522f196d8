// Gives CUDA's qualifiers their meaning in a preprocessed kernel, so that GCC can compile it.
#pragma once

#include <string>
#include <string_view>

namespace emulator {

struct Lowered {
  std::string text;
  std::string launch_bounds = "0";  // the arguments, as the entry point has them
  bool has_shared_variables = false;
};

// Throws InputError, with the line, for what NVRTC would refuse or the emulator cannot follow.
// With `allows_host_code`, a function need not be __device__: step 16's exercises are plain C++.
Lowered lower(std::string_view preprocessed, const std::string& entry, bool allows_host_code);

// Whether the file is one of the wrappers or a part of the emulator, and not the kernel's own.
bool is_wrapper(std::string_view file);

}  // namespace emulator
