// A kernel's loads and stores, whichever memory their addresses lie in.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

enum class Use : uint8_t { kLoad, kStore, kUpdate };

void check_alignment(const Thread& thread, const void* address, size_t alignment);

// Checks an access that the thread makes as soon as this returns. Other threads may run first.
// After a store, Thread::settle_stores must come before any of them runs again.
void access_memory(Thread& thread, const void* address, size_t bytes, size_t alignment, Use use,
                   Strength strength = Strength::kWeak);

// Checks that a buffer holds these bytes, and that the thread may touch it yet. False if the launch
// only reads that buffer, so that nothing can race there.
bool check_buffer(const Thread& thread, const void* address, size_t bytes, bool writes,
                  Strength strength = Strength::kWeak);

// Whether the thread could load this byte.
bool is_readable(const Thread& thread, const void* address);

}  // namespace emulator
