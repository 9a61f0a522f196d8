// The asynchronous copies that do not go through TMA's tensors: cp.async into the thread's own
// shared memory, and st.async and bulk copies into that of another block.
#pragma once

#include <span>

#include "common/emulator/machine.h"

namespace emulator {

// Of the `bytes` bytes at `shared`, the first `read_bytes` come from `global`. The rest are zeros.
void start_cp_async(Thread& thread, void* shared, const void* global, uint32_t bytes,
                    uint32_t read_bytes);
void commit_cp_asyncs(Thread& thread);
void wait_for_cp_asyncs(Thread& thread, int pending_groups);
// Makes the barrier's phase wait for all of the thread's cp.asyncs. That may count as an arrival.
void tie_cp_asyncs(Thread& thread, const void* barrier, bool counts);

// In these, `to` and `barrier` are in the same block of the cluster.
void start_st_async(Thread& thread, void* to, std::span<const std::byte> data, const void* barrier);
void start_copy_to_peer(Thread& thread, void* to, const void* from, uint32_t bytes,
                        const void* barrier);

}  // namespace emulator
