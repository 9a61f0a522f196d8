// Checks of global memory, for a kernel's own loads and stores and for TMA's.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

void access_global(const Thread& thread, const void* address, size_t bytes, bool writes);

}  // namespace emulator
