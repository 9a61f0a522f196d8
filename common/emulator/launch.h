// Runs one launch to its end.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "common/emulator/counters.h"
#include "common/emulator/geometry.h"
#include "common/emulator/global_memory.h"
#include "common/emulator/program.h"
#include "common/runtime/kernel.h"

namespace emulator {

struct Options {
  // An H100 SXM has 132. With fewer, a persistent block loops even on a small shape.
  int sm_count = 132;
  // 0 completes asynchronous work as late as the program allows. Any other value seeds another
  // order of clusters, warps and completions.
  uint64_t schedule = 0;
  // A cluster counts as endless if it gets no further into any buffer in about this much time's
  // worth of work, plus a share that grows with the size of the buffers.
  double patience_seconds = 3;
  // If given, each launch leaves its counters here.
  Counters* counters = nullptr;
  // The launching thread calls this several times a second. If it throws, so does the launch, and
  // memory is as it was before.
  std::function<void()> while_waiting = {};
};

class GlobalHistory;
// What a launch did to global memory.
using Footprint = std::shared_ptr<const GlobalHistory>;

struct Launch {
  Geometry geometry;
  int shared_bytes = 0;
  std::vector<stepgemm::Argument> arguments;
  int most_cluster_blocks = kMaxClusterBlocks;
  // As in stepgemm::Launch. If the footprint of the kernel before is known, a dependent one may
  // touch whatever does not race with that.
  bool dependent = false;
  std::vector<const void*> constant_inputs = {};
  Footprint earlier = {};
  bool is_cooperative = false;
  // Triton gives each of several threads a copy of a small tensor. All of them load it, and only
  // the first stores it to global memory. A race with such a copy is no fault.
  bool has_copies = false;
};

// How many blocks an SM holds at once. `registers` is 0 if they are not known.
int resident_blocks(int threads, int shared_bytes, int registers);

// Throws KernelFault.
Footprint run_launch(const Program& program, const Launch& launch,
                     const std::vector<GlobalBuffer>& buffers, const Options& options);

}  // namespace emulator
