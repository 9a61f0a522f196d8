// wgmma: its descriptors, its groups, and its hold on the accumulator.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

void fence_wgmma(Thread& thread);
void start_wgmma(Thread& thread, const Wgmma& wgmma, float* accumulator);
void commit_wgmmas(Thread& thread);
void wait_for_wgmmas(Thread& thread, int pending_groups);

// If the thread's warp has waited without committing its wgmma with this number, that is the fault.
void blame_missing_commit(const Thread& thread, Time wgmma, Site site);

// A load or store of one of the thread's own variables, which may be an accumulator.
void access_registers(Thread& thread, const void* address, size_t bytes, bool writes);
void check_wgmmas_at_exit(const Thread& thread);

}  // namespace emulator
