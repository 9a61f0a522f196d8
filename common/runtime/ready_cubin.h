// Cubins that were compiled beforehand, perhaps by another compiler, and stand in for NVRTC's.
#pragma once

#include <string>
#include <vector>

#include "common/runtime/kernel.h"

namespace stepgemm {

// Whether the source's file is NAME.cubin, or a folder of such files.
bool is_ready_cubin(const KernelSource& source);

// A definition to append to a kernel's text, so that its cubin says what it was compiled for.
std::string settings_definition(const KernelSource& source);

// For each of the source's cubins, the constants that it was compiled with. Throws InputError.
std::vector<Constants> ready_constants(const KernelSource& source);

// The bytes of the cubin that was compiled for the source's constants and exports. Any other would
// run with the wrong shape or tiles. Throws InputError.
std::string read_ready_cubin(const KernelSource& source);

}  // namespace stepgemm
