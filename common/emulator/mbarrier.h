// mbarriers, and the copies that complete on them.
#pragma once

#include <functional>
#include <string>

#include "common/emulator/machine.h"

namespace emulator {

// The barrier, in any block of the cluster, once it is certain that the thread sees it initialized.
Mbarrier& find_mbarrier(const Thread& thread, const void* pointer, bool for_tma = false);

void init_mbarrier(Thread& thread, const void* pointer, int arrivals);
void invalidate_mbarrier(Thread& thread, const void* pointer);
// Data is written to this byte of an mbarrier. That is a fault if the barrier is used again.
void overwrite_mbarrier(const Thread& thread, Block& block, uint32_t offset, const Access& write);
[[noreturn]] void fail_used_as_data(const Cluster& cluster, uint32_t offset, const Access& access,
                                    const Access& init);

struct Arrival {
  int expected_bytes = 0;
  int count = 1;
  bool is_relaxed = false;
  bool drops_out = false;  // of all later phases
};

// Returns the phase that it counts towards.
Time arrive_on_mbarrier(Thread& thread, const void* pointer, const Arrival& arrival = {});
void expect_on_mbarrier(Thread& thread, const void* pointer, int bytes);

void wait_on_mbarrier(Thread& thread, const void* pointer, int parity);
// False where that would have blocked.
bool test_mbarrier(Thread& thread, const void* pointer, int parity);

// Blames the thread's last wait, which was too brief, for `what` it then did.
[[noreturn]] void fail_parity(const Thread& waiter, const std::string& what);
// For a copy that another block issued only after the phase that it was meant for had completed.
[[noreturn]] void fail_late_copy(const Cluster& cluster, const Mbarrier& barrier,
                                 const Access& copy);

// Starts a TMA load or an st.async of `bytes` bytes into the barrier's block. `check` is given the
// access to record for its bytes, and `write` is called when it lands.
void start_copy(Thread& thread, const void* barrier_pointer, Access access, int bytes,
                const std::function<void(const Access&)>& check, std::function<void()> write);
void land_copy(Cluster& cluster, size_t index);

}  // namespace emulator
