// Runs a compiled program in this process, with the emulator as its card.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "cli/emulate/nvcc.h"
#include "common/emulator/launch.h"

namespace stepgemm {

// Ends the process when the program does. If a call of the program fails, `on_error` is first given
// the KernelFault or InputError: no exception can pass through the program's own code.
[[noreturn]] void run_session(const CompiledProgram& program, std::vector<std::string> arguments,
                              const emulator::Options& options,
                              const std::function<void(const std::exception&)>& on_error);

}  // namespace stepgemm
