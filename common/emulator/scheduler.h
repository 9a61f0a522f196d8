// Runs clusters, one after another, on one thread of the host.
#pragma once

#include "common/emulator/machine.h"
#include "common/emulator/watchdog.h"

namespace emulator {

class Scheduler {
 public:
  explicit Scheduler(const Grid& grid);

  // Throws KernelFault, after which the scheduler cannot run another cluster.
  void run(int64_t cluster_index, double seconds_allowed);

 private:
  void run_warp(Cluster& cluster, const Warp& warp);

  const Grid& grid_;
  Fibers fibers_;
  Watchdog watchdog_;
};

}  // namespace emulator
