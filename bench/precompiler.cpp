#include "bench/precompiler.h"

#include "bench/check/device_check.h"
#include "bench/timing_kernels.h"

namespace stepgemm {

Precompiler::Precompiler(const std::vector<Trial>& trials, int sm_count, int threads)
    : device_(sm_count) {
  for (const KernelSource& source : {check_kernel_source(), timing_kernel_source("delay"),
                                     timing_kernel_source("fingerprint")}) {
    jobs_.emplace_back([this, source] { device_.compile(source); });
  }
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) {
      if (!entry.contender) continue;
      jobs_.emplace_back([this, shape = trial.shape, &contender = *entry.contender] {
        std::ignore = contender.plan(device_, contender.arrange(shape));
      });
    }
    jobs_up_to_trial_.push_back(jobs_.size());
  }
  for (auto& job : jobs_) done_.push_back(job.get_future());
  for (int thread = 0; thread < threads; ++thread) {
    workers_.emplace_back([this] {
      for (size_t job = next_job_++; job < jobs_.size(); job = next_job_++) jobs_[job]();
    });
  }
}

Precompiler::~Precompiler() { next_job_ = jobs_.size(); }

void Precompiler::wait_for(size_t last) const {
  for (size_t job = 0; job < jobs_up_to_trial_.at(last); ++job) done_[job].wait();
}

}  // namespace stepgemm
