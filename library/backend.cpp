#include "library/backend.h"

#include <chrono>
#include <cstring>
#include <future>
#include <thread>

#include "common/runtime/emulator_device.h"
#include "library/plan.h"
#include "library/tensor_rules.h"
#include "library/value_rules.h"

namespace stepgemm::library {
namespace {

void copy_rows(void* to, const Rows& from) {
  for (size_t row = 0; row < from.count; ++row) {
    std::memcpy(static_cast<std::byte*>(to) + row * from.bytes, from.first + row * from.pitch,
                from.bytes);
  }
}

// When this thread's call began. The workers of warm_up have none.
thread_local std::optional<std::chrono::steady_clock::time_point> call_start;

void call_hook() {
  const auto hook = emulator_hook.load();
  if (hook == nullptr || !call_start) return;
  hook(std::chrono::duration<double>(std::chrono::steady_clock::now() - *call_start).count());
}

// Each row of a batch's D, and what it holds now.
std::vector<std::pair<char*, std::string>> rows_of(const Tensor& d) {
  std::vector<std::pair<char*, std::string>> rows;
  for (int64_t row = 0; row < d.shape[0] * d.shape[1]; ++row) {
    const int64_t offset = row / d.shape[1] * d.strides[0] + row % d.shape[1] * d.strides[1];
    char* const first = static_cast<char*>(const_cast<void*>(d.data)) + offset * type_bytes(d.type);
    rows.emplace_back(first, std::string(first, d.shape[2] * type_bytes(d.type)));
  }
  return rows;
}

class EmulatorBackend final : public Backend {
 public:
  EmulatorBackend() : Backend(kUsualSmCount) {}

  [[nodiscard]] bool uses_cubins() const override { return false; }

  TensorMap tensor_map(const TensorMapSpec& spec) override { return emulator_->tensor_map(spec); }

  // On another thread, which a stopped call leaves to finish, for the next one.
  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    constexpr std::chrono::milliseconds kInterval(50);
    std::packaged_task<std::shared_ptr<const Kernel>()> task(
        [this, source] { return Backend::compile(source); });
    auto kernel = task.get_future();
    std::thread(std::move(task)).detach();
    for (bool is_ready = false; !is_ready; call_hook()) {
      is_ready = kernel.wait_for(kInterval) == std::future_status::ready;
    }
    return kernel.get();
  }

  void run(const CallPlan& plan, int64_t launches, const Call& call,
           const Target& /*target*/) override {
    std::vector<Buffer> borrowed;
    for (const CallPlan::Use& use : plan.tensors) {
      const void* const data = call.tensors[use.slot]->data;
      if (is_host_readable(data) == false) {
        refuse(call.name(use.slot), "host memory, for the emulator",
               "an address that is not readable");
      }
      if (use.slot == kWorkspace && call.is_layer()) continue;  // its parts are each a buffer
      borrowed.push_back(emulator_->borrow(
          data, use.bytes, is_output(use.slot) ? Permission::kReadAndWrite : Permission::kRead));
    }
    for (const Workspace::Part& part : plan.workspace) {
      borrowed.push_back(emulator_->borrow(plan.addresses(call, 0)[part.slot], part.bytes,
                                           Permission::kReadAndWrite));
    }
    if (call.has(call.table())) require_values(call, copy_rows);
    // The emulator undoes a launch that is stopped, but not those before it.
    const auto before = rows_of(launches > 1 ? *call.tensors[kD] : Tensor());
    try {
      for (int64_t i = 0; i < launches; ++i) {
        for (const Binder& kernel : plan.kernels) {
          call_hook();
          emulator_->launch(kernel.launch(plan.addresses(call, i)));
        }
      }
    } catch (...) {
      for (const auto& [row, bytes] : before) bytes.copy(row, bytes.size());
      throw;
    }
  }

 private:
  std::shared_ptr<const Kernel> load(const KernelSource& source) override {
    return emulator_->compile(source);
  }

  std::unique_ptr<Device> emulator_ = open_emulator({.while_waiting = call_hook});
};

}  // namespace

Backend& emulator_backend() {
  static auto& backend = *new EmulatorBackend;
  call_start = std::chrono::steady_clock::now();
  return backend;
}

Backend& compiling_backend(int sm_count) {
  static auto& backends = *new Memo<int, Backend*>;
  return *backends.get(sm_count, [sm_count] { return new Backend(sm_count); });
}

Target target_of(const Call& call) {
  const int device = call.options.device;
  if (device >= kCurrentGpu) return card_target(call.options, call.tensors[kA]->data);
  if (device == kEmulator) return {&emulator_backend()};
  if (device == kCompileOnly) {
    const Backend* const card = find_card_target({}).backend;
    return {&compiling_backend(card != nullptr ? card->sm_count() : kUsualSmCount)};
  }
  refuse("the device", "a card's number, kCurrentGpu, kEmulator or kCompileOnly",
         std::to_string(device));
}

}  // namespace stepgemm::library
