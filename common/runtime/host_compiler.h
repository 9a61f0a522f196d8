// Compiles a kernel for the emulator, with GCC.
#pragma once

#include <filesystem>
#include <string>

#include "common/runtime/kernel.h"

namespace stepgemm {

struct HostCompiler {
  std::string program;
  std::string version;  // with the distribution's patch level
};

// $STEPGEMM_CXX, else the compiler that built this code, else g++.
// Throws InputError unless it is GCC 12 or later, and then searches again at the next call.
const HostCompiler& host_compiler();

// A shared object in the cache, for NativeProgram. Throws InputError with the compiler's messages.
std::filesystem::path compile_for_host(const KernelSource& source);

// If the compiler had warnings, the shared object holds their text under this name.
constexpr const char* kWarningsSymbol = "stepgemm_warnings";

}  // namespace stepgemm
