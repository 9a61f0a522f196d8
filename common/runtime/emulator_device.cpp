#include "common/runtime/emulator_device.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "common/emulator/from_cpp/native_program.h"
#include "common/emulator/tensor_map.h"
#include "common/errors.h"
#include "common/runtime/host_compiler.h"
#include "common/runtime/nvrtc_compiler.h"
#include "common/runtime/ready_cubin.h"
#include "common/runtime/source.h"
#include "sass_tools/interleave.h"

namespace stepgemm {
namespace {

// The emulator runs a kernel's source, so a patch of its machine code can only be inspected.
void inspect_patch(KernelSource source) {
  source.trace = {};
  if (have_nvrtc()) compile_cubin(source);  // holds the patched cubin against the original
  static std::once_flag said;
  std::call_once(said, [] {
    fmt::print(
        stderr, "note: the FFMA patch {}. The patched code was not run: that needs a GPU.\n",
        have_nvrtc() ? "was checked in NVRTC's cubin" : "was not checked, for lack of NVRTC");
  });
}

class EmulatorKernel final : public Kernel {
 public:
  explicit EmulatorKernel(const KernelSource& source) : program_(compile_for_host(source)) {
    if (const auto* warnings = static_cast<const char*>(program_.symbol(kWarningsSymbol))) {
      std::fputs(warnings, stderr);
    }
    if (program_.symbol(source.entry.c_str()) == nullptr) {
      throw InputError(fmt::format("{} must declare its kernel as extern \"C\" __global__ void {}",
                                   source.file.string(), source.entry));
    }
    const auto* values = static_cast<const int*>(program_.symbol("stepgemm_exports"));
    for (const std::string& expression : source.exports) exports_[expression] = *values++;
  }

  [[nodiscard]] int exported(const std::string& expression) const override {
    return exports_.at(expression);
  }
  [[nodiscard]] int parameter_count() const override {
    return std::ssize(program_.parameter_bytes());
  }
  [[nodiscard]] const emulator::Program& program() const { return program_; }

 private:
  emulator::NativeProgram program_;
  std::map<std::string, int> exports_;
};

class EmulatorDevice final : public Device {
 public:
  explicit EmulatorDevice(EmulatorOptions options) : options_(std::move(options)) {}

  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::kEmulator; }
  [[nodiscard]] std::string name() const override { return "emulator"; }
  [[nodiscard]] int sm_count() const override { return options_.sm_count; }
  [[nodiscard]] size_t free_bytes() const override {
    return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  }

  Buffer allocate(size_t bytes) override {
    try {
      if (bytes > free_bytes()) throw std::bad_alloc();
      return memory_.allocate(bytes);
    } catch (const std::bad_alloc&) {
      throw InputError(
          fmt::format("the host's memory has no room for a buffer of {} bytes", bytes));
    }
  }
  Buffer borrow(const void* begin, size_t bytes, Permission permission) override {
    return memory_.borrow(begin, bytes, permission == Permission::kReadAndWrite);
  }
  void confine(const void* begin, size_t bytes, Permission permission) override {
    memory_.confine(begin, bytes, permission == Permission::kReadAndWrite);
  }
  void upload(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void fill(void* to, uint8_t byte, size_t bytes) override { std::memset(to, byte, bytes); }

  TensorMap tensor_map(const TensorMapSpec& spec) override {
    return emulator::encode_tensor_map(emulator::tensor_of(spec));
  }

  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    if (is_ready_cubin(source)) {
      throw InputError(source.file.string() + " holds machine code, which only a GPU can run");
    }
    auto kernel = std::make_shared<EmulatorKernel>(source);
    if (pattern_of(source) != sass::kAsCompiled) inspect_patch(source);
    return kernel;
  }

  void launch(const Launch& launch) override {
    const auto line = [](int64_t count) { return emulator::Extent{{count, 1, 1}}; };
    emulator::run_launch(
        dynamic_cast<const EmulatorKernel&>(*launch.kernel).program(),
        {.geometry = {line(launch.blocks), line(launch.cluster_blocks), line(launch.threads)},
         .shared_bytes = launch.shared_bytes,
         .arguments = launch.arguments,
         .dependent = launch.dependent,
         .constant_inputs = launch.constant_inputs},
        memory_.buffers(), options_);
  }
  void synchronize() override {}

 private:
  EmulatorOptions options_;
  emulator::GlobalMemory memory_;
};

}  // namespace

std::unique_ptr<Device> open_emulator(const EmulatorOptions& options) {
  return std::make_unique<EmulatorDevice>(options);
}

}  // namespace stepgemm
