// The emulator as a Device: kernels are compiled by the host compiler, and run on the CPU.
#pragma once

#include <cstdint>
#include <memory>

#include "common/emulator/counters.h"
#include "common/runtime/device.h"

namespace stepgemm {

struct EmulatorOptions {
  // An H100 SXM has 132. With fewer, a persistent block loops even on a small shape.
  int sm_count = 132;
  // 0 completes asynchronous work as late as the program allows. Any other value seeds another
  // order of warps and completions.
  uint64_t schedule = 0;
  // A cluster counts as endless if it gets no further into any buffer for this much processor time,
  // plus a share that grows with the size of the buffers.
  double patience_seconds = 3;
  // If given, each launch leaves its counters here.
  emulator::Counters* counters = nullptr;
};

std::unique_ptr<Device> open_emulator(const EmulatorOptions& options = {});

}  // namespace stepgemm
