// Checks every access to shared memory against the earlier ones to the same bytes. Two of them
// race if one writes and no synchronization orders them, whichever happened to come first here.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// The offset of `pointer` in the thread's shared memory, which must hold `bytes` bytes from there.
uint32_t shared_offset(const Thread& thread, const void* pointer, size_t bytes);
// The same in any block of its cluster.
uint32_t shared_offset(const Thread& thread, const Block& block, const void* pointer, size_t bytes);

// The thread's __shared__ variable with this name, which also tells it from others by its address.
void* shared_variable(Thread& thread, const char* name, size_t bytes, size_t alignment);

// For an arrival on an mbarrier, which does not wait for the thread's unfinished loads.
void overtake_loads(Thread& thread);

// Checks and records an access that `thread` makes or starts, in any block of its cluster.
void access_shared(Thread& thread, Block& block, uint32_t offset, size_t bytes, Access access);

// Notes an access that `block` must not exit before.
void visit(const Thread& thread, Block& block, const Access& access);
void check_visitors_at_exit(const Cluster& cluster, const Block& block);

// When no thread can run: the writers that those in State::kAtUnwritten wait for will never come.
// False if there are none.
bool release_unwritten_readers(Cluster& cluster);

// The block with this rank in the thread's cluster.
Block& block_of_rank(const Thread& thread, int rank);
// The one whose shared memory this points into, or else the thread's own.
Block& block_holding(const Thread& thread, const void* pointer);
// The same place in the shared memory of the block with this rank.
void* in_block(const Thread& thread, const void* pointer, int rank);

}  // namespace emulator
