// wgmma: its descriptors, its groups, and its hold on the accumulator.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

void fence_wgmma(Thread& thread);
// `a` is null unless A is in registers. The caller has entered the sums in Thread::accumulators.
void start_wgmma(Thread& thread, const Wgmma& wgmma, uint32_t* sums, uint32_t* a = nullptr);
void commit_wgmmas(Thread& thread);
void wait_for_wgmmas(Thread& thread, int pending_groups);

// If the thread's warp has waited without committing its wgmma with this number, that is the fault.
void blame_missing_commit(const Thread& thread, Time wgmma, Site site);

[[noreturn]] void fail_in_flight(const Thread& thread, const Accumulator& held, bool writes);
void check_wgmmas_at_exit(const Thread& thread);

}  // namespace emulator
