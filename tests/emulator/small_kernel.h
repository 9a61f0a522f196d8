// A fixture that runs the kernels in tests/emulator/kernels.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "common/errors.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/source.h"

namespace stepgemm {

class SmallKernel : public testing::Test {
 protected:
  // One block, with no arguments yet.
  Launch plan(const std::string& name, const Constants& constants = {}) {
    const auto kernel =
        device_->compile({.file = source_root() / "tests/emulator/kernels" / (name + ".cu"),
                          .constants = constants,
                          .exports = {"kThreads", "sizeof(SharedStorage)"}});
    return {.kernel = kernel,
            .threads = kernel->exported("kThreads"),
            .shared_bytes = kernel->exported("sizeof(SharedStorage)"),
            .arguments = {}};
  }

  template <typename T>
  const T* upload(const std::vector<T>& values) {
    void* buffer = buffers_.emplace_back(device_->allocate(values.size() * sizeof(T))).get();
    device_->upload(buffer, values.data(), values.size() * sizeof(T));
    return static_cast<const T*>(buffer);
  }

  // Runs the launch, and returns the first `count` values of `output`.
  template <typename T>
  std::vector<T> run(const Launch& launch, const T* output, size_t count) {
    device_->launch(launch);
    device_->synchronize();
    std::vector<T> values(count);
    device_->download(values.data(), output, count * sizeof(T));
    return values;
  }

  std::unique_ptr<Device> device_ = open_emulator();

 private:
  std::vector<Buffer> buffers_;
};

// Matches a function that throws the fault with this name.
inline auto faults_with(const std::string& name) {
  return testing::ThrowsMessage<KernelFault>(
      testing::AnyOf(testing::StartsWith(name + ", in "), testing::StartsWith(name + "\n")));
}

}  // namespace stepgemm
