// Tells which of a thread's variables are accumulators, by their addresses on its stack.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// For the wgmma of width `n` that the thread is about to start.
void claim_accumulator(Thread& thread, const float* accumulator, int n);

// A load or store of one of the thread's own variables.
void access_registers(Thread& thread, const void* address, size_t bytes, bool writes);

}  // namespace emulator
