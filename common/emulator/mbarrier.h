// mbarriers, and the copies that complete on them.
#pragma once

#include <functional>
#include <string>

#include "common/emulator/machine.h"

namespace emulator {

void init_mbarrier(Thread& thread, const void* pointer, int arrivals);
// `pointer` is in the thread's own block, and names the barrier at the same offset in `block`.
void arrive_on_mbarrier(Thread& thread, Block& block, const void* pointer, int expected_bytes);
void wait_on_mbarrier(Thread& thread, const void* pointer, int parity);
// Blames the thread's last wait, which was too brief, for `what` it then did.
[[noreturn]] void fail_parity(const Thread& waiter, const std::string& what);
// For a copy that another block issued only after the phase that it was meant for had completed.
[[noreturn]] void fail_late_copy(const Cluster& cluster, const Mbarrier& barrier,
                                 const Access& copy);

// Starts a TMA load or an st.async of `bytes` bytes into `block`. `check` is given the access to
// record for its bytes, and `write` is called when it lands.
void start_copy(Thread& thread, Block& block, const void* barrier_pointer, Access access, int bytes,
                const std::function<void(const Access&)>& check, std::function<void()> write);
void land_copy(Cluster& cluster, size_t index);

}  // namespace emulator
