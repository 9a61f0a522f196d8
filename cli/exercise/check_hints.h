// Step 16 has no kernel of its own. Its exercises are about the patch, which needs no CUDA to run.
#pragma once

#include <filesystem>
#include <string>

namespace stepgemm::exercise {

// Runs the learner's set_hints on pairs of instructions, and compares every bit with the real
// patch's. Returns what is wrong, or nothing. May throw KernelFault, and InputError.
std::string check_hints(const std::filesystem::path& file);

}  // namespace stepgemm::exercise
