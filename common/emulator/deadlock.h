// Says why no thread of a cluster can go on.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// For a cluster with live threads, none of them runnable, and no copy in flight.
[[noreturn]] void fail_deadlock(const Cluster& cluster);

}  // namespace emulator
