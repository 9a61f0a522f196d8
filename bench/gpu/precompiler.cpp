#include "bench/gpu/precompiler.h"

#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "bench/gpu/device_check.h"
#include "bench/gpu/timing_kernels.h"
#include "common/runtime/nvrtc_compiler.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

class UnloadedKernel final : public Kernel {
 public:
  explicit UnloadedKernel(const KernelSource& source) : exports_(compile_cubin(source).exports) {}

  [[nodiscard]] int exported(const std::string& expression) const override {
    return static_cast<int>(exports_.at(expression));
  }

 private:
  Constants exports_;
};

// Only a step's plan knows which kernel it needs. This is as much of a GPU as a plan asks for.
class PlanningDevice final : public Device {
 public:
  explicit PlanningDevice(int sm_count) : sm_count_(sm_count) {}

  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::kGpu; }
  [[nodiscard]] std::string name() const override { return "no card"; }
  [[nodiscard]] int sm_count() const override { return sm_count_; }
  [[nodiscard]] size_t free_bytes() const override { return 0; }
  TensorMap tensor_map(const TensorMapSpec& /*spec*/) override { return {}; }

  // Shapes that differ only in M share kernels. The first thread to ask for one compiles it.
  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    const std::string key = source.entry + '\n' + translation_unit(source);
    const auto build = [source] { return std::make_shared<const UnloadedKernel>(source); };
    std::unique_lock lock(mutex_);
    const auto kernel =
        kernels_.try_emplace(key, std::async(std::launch::deferred, build)).first->second;
    lock.unlock();
    return kernel.get();
  }

  Buffer allocate(size_t /*bytes*/) override { refuse(); }
  void upload(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override { refuse(); }
  void download(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override { refuse(); }
  void fill(void* /*to*/, uint8_t /*byte*/, size_t /*bytes*/) override { refuse(); }
  void launch(const Launch& /*launch*/) override { refuse(); }
  void synchronize() override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("this device only compiles"); }

  int sm_count_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::shared_ptr<const UnloadedKernel>>> kernels_;
};

}  // namespace

Precompiler::Precompiler(const std::vector<Trial>& trials, int sm_count, int threads)
    : device_(std::make_unique<PlanningDevice>(sm_count)) {
  for (const KernelSource& source : {check_kernel_source(), timing_kernel_source("delay"),
                                     timing_kernel_source("fingerprint")}) {
    jobs_.emplace_back([this, source] { device_->compile(source); });
  }
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) {
      if (!entry.contender) continue;
      jobs_.emplace_back([this, shape = trial.shape, &contender = *entry.contender] {
        contender.step->plan(*device_, {.shape = contender.arrange(shape)}, contender.source);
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
