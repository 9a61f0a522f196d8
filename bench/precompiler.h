// Fills the disk cache with the kernels of some trials, in the background and in their order. It
// never calls the driver, so it needs no card and cannot disturb work that runs on one.
#pragma once

#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "bench/plan.h"
#include "common/runtime/planning_device.h"

namespace stepgemm {

class Precompiler {
 public:
  // `trials` must outlive the object.
  Precompiler(const std::vector<Trial>& trials, int sm_count, int threads);
  // Finishes the kernels in hand, and starts no more.
  ~Precompiler();

  // Returns once trials[0] to trials[last] need no compiler. A kernel that does not compile is
  // passed over, for its trial to report.
  void wait_for(size_t last) const;

 private:
  PlanningDevice device_;
  std::vector<std::packaged_task<void()>> jobs_;
  std::vector<std::future<void>> done_;
  std::vector<size_t> jobs_up_to_trial_;
  std::atomic<size_t> next_job_ = 0;
  std::vector<std::jthread> workers_;  // last, so that they end before what they use
};

}  // namespace stepgemm
