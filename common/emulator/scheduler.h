// Runs clusters on one thread of the host: one after another, unless they wait for each other.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "common/emulator/machine.h"
#include "common/emulator/watchdog.h"

namespace emulator {

class Scheduler {
 public:
  explicit Scheduler(Grid& grid);

  // Starts a cluster, as soon as a card would have room for it. It has ended on return, unless it
  // waits for another. Both throw KernelFault, after which the scheduler is of no more use.
  void start(int64_t cluster_index);
  void finish();

 private:
  struct Resident {
    std::unique_ptr<Fibers> fibers;
    std::unique_ptr<Cluster> cluster;
  };

  void run_first_resident();
  // False if the cluster only polls.
  bool run(Cluster& cluster);
  void run_warp(Cluster& cluster, const Warp& warp);

  Grid& grid_;
  Patience patience_;
  Watchdog watchdog_;
  std::deque<Resident> residents_;
  std::vector<std::unique_ptr<Fibers>> spare_fibers_;
};

}  // namespace emulator
