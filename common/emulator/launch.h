// Runs one launch to its end, with its clusters spread over the host's cores.
#pragma once

#include <cstdint>

#include "common/emulator/counters.h"
#include "common/emulator/global_memory.h"
#include "common/emulator/program.h"
#include "common/runtime/kernel.h"

namespace emulator {

// Throws KernelFault. The last three parameters are those of EmulatorOptions.
void run_launch(const Program& program, const stepgemm::Launch& launch, const GlobalMemory& memory,
                uint64_t schedule, double patience_seconds, Counters* counters);

}  // namespace emulator
