#include "common/runtime/planning_device.h"

#include "common/runtime/memo.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

class UnloadedKernel final : public Kernel {
 public:
  explicit UnloadedKernel(const KernelSource& source) : cubin_(compile_cubin(source)) {}

  [[nodiscard]] int exported(const std::string& expression) const override {
    return static_cast<int>(cubin_.exports.at(expression));
  }
  [[nodiscard]] int parameter_count() const override { return std::ssize(cubin_.parameter_bytes); }
  [[nodiscard]] const Cubin& cubin() const { return cubin_; }

 private:
  Cubin cubin_;
};

class PlanningDevice final : public CompilingDevice {
 public:
  using CompilingDevice::CompilingDevice;

  // Shapes that differ only in M share kernels.
  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    return kernels_.get(kernel_key(source),
                        [&] { return std::make_shared<const UnloadedKernel>(source); });
  }

 private:
  Memo<std::string, std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace

std::unique_ptr<Device> open_planning_device(int sm_count) {
  return std::make_unique<PlanningDevice>(sm_count);
}

const Cubin& planned_cubin(const Launch& launch) {
  return dynamic_cast<const UnloadedKernel&>(*launch.kernel).cubin();
}

}  // namespace stepgemm
