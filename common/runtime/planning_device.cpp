#include "common/runtime/planning_device.h"

#include <future>
#include <map>
#include <mutex>
#include <stdexcept>

#include "common/runtime/source.h"

namespace stepgemm {
namespace {

class UnloadedKernel final : public Kernel {
 public:
  explicit UnloadedKernel(const KernelSource& source) : cubin_(compile_cubin(source)) {}

  [[nodiscard]] int exported(const std::string& expression) const override {
    return static_cast<int>(cubin_.exports.at(expression));
  }
  [[nodiscard]] const Cubin& cubin() const { return cubin_; }

 private:
  Cubin cubin_;
};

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
    const std::string key = kernel_key(source);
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

std::unique_ptr<Device> open_planning_device(int sm_count) {
  return std::make_unique<PlanningDevice>(sm_count);
}

const Cubin& planned_cubin(const Launch& launch) {
  return dynamic_cast<const UnloadedKernel&>(*launch.kernel).cubin();
}

}  // namespace stepgemm
