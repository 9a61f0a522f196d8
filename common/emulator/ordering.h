// Fences, and the flags through which volatile and atomic accesses order other accesses.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// Whom a fence reaches. One for a block counts as one for its cluster.
enum class Scope : uint8_t { kCluster, kGpu };

// The two halves of a fence: for the accesses before it, and for those after it.
void release_fence(Thread& thread, Scope scope);
void acquire_fence(Thread& thread);

// A strong load learns what the strong stores to the same address have published.
void observe(Thread& thread, const Flag& flag);
void publish(Thread& thread, Flag& flag);

// Before a strong load of these bits. If the thread seems to wait for them to change, others run.
void pause_if_polling(Thread& thread, const void* address, size_t bytes);
// For a thread that has looked for something in vain.
void poll(Thread& thread);

}  // namespace emulator
