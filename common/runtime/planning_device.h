// Only a step's plan knows which kernel it needs. This compiles for Hopper, and needs no card.
#pragma once

#include <memory>

#include "common/errors.h"
#include "common/runtime/memo.h"
#include "common/runtime/nvrtc_compiler.h"
#include "common/runtime/plan.h"

namespace stepgemm {

// A cubin that is not loaded on any card.
class CubinKernel : public Kernel {
 public:
  explicit CubinKernel(const KernelSource& source) : cubin_(compile_cubin(source)) {}

  [[nodiscard]] int exported(const std::string& expression) const override {
    const auto found = cubin_.exports.find(expression);
    if (found == cubin_.exports.end()) throw InputError("the kernel does not export " + expression);
    return static_cast<int>(found->second);
  }
  [[nodiscard]] int parameter_count() const override { return std::ssize(cubin_.parameter_bytes); }
  [[nodiscard]] const Cubin& cubin() const { return cubin_; }

 private:
  Cubin cubin_;
};

class PlanningDevice : public Planner {
 public:
  explicit PlanningDevice(int sm_count) : sm_count_(sm_count) {}

  [[nodiscard]] int sm_count() const override { return sm_count_; }
  TensorMap tensor_map(const TensorMapSpec& /*spec*/) override { return {}; }

  // A kernel is loaded once, and lives as long as this object. Its file is not read again.
  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    return kernels_.get({source.file, source.entry, source.constants, source.exports},
                        [&] { return load(source); });
  }

 private:
  using Key = std::tuple<std::string, std::string, Constants, std::vector<std::string>>;

  virtual std::shared_ptr<const Kernel> load(const KernelSource& source) {
    return std::make_shared<const CubinKernel>(source);
  }

  int sm_count_;
  Memo<Key, std::shared_ptr<const Kernel>> kernels_;
};

// The cubin of a plan that was made on such a device.
inline const Cubin& planned_cubin(const Plan& plan) {
  return dynamic_cast<const CubinKernel&>(*plan.kernel).cubin();
}

}  // namespace stepgemm
