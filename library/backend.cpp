#include "library/backend.h"

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/emulator/tensor_map.h"
#include "common/runtime/emulator_device.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

// A card's memory has addresses in the process too, but reading one would end it. Where the system
// forbids this call, the address gets the benefit of the doubt.
bool is_readable(const void* address) {
  std::byte copy{};
  const iovec to = {&copy, 1};
  const iovec from = {const_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

void move_map(void* map, const void* data) {
  TensorMapSpec spec = emulator::decode_tensor_map(map).value();
  spec.data = data;
  *static_cast<TensorMap*>(map) = emulator::encode_tensor_map(spec);
}

class EmulatorBackend final : public Backend {
 public:
  TensorMap tensor_map(const TensorMapSpec& spec) override { return emulator_->tensor_map(spec); }

  void run(std::span<const Recording> launches, const Call& call,
           const Addresses& addresses) override {
    std::vector<Buffer> borrowed;
    for (const Slot slot : kAllSlots) {
      if (!call.has(slot)) continue;
      if (!is_readable(addresses[slot])) {
        refuse(call.name(slot), "host memory, for the emulator", "an address that is not readable");
      }
      const bool is_output = slot == kD || slot == kDScales;
      borrowed.push_back(
          emulator_->borrow(addresses[slot], span_bytes(*call.tensors[slot]),
                            is_output ? Permission::kReadAndWrite : Permission::kRead));
    }
    for (const Recording& recording : launches) {
      Recording::Arguments filled;
      recording.fill(filled, addresses, move_map);
      Launch launch = recording.launch();
      for (size_t i = 0; i < launch.arguments.size(); ++i) {
        std::memcpy(launch.arguments[i].data(), filled.pointers[i], launch.arguments[i].size());
      }
      emulator_->launch(launch);
    }
  }

 private:
  std::shared_ptr<const Kernel> load(const KernelSource& source) override {
    return emulator_->compile(source);
  }

  std::unique_ptr<Device> emulator_ = open_emulator();
};

class CompilingBackend final : public Backend {
 public:
  void run(std::span<const Recording> /*launches*/, const Call& /*call*/,
           const Addresses& /*addresses*/) override {}

 private:
  std::shared_ptr<const Kernel> load(const KernelSource& source) override {
    return compiler_->compile(source);
  }

  std::unique_ptr<Device> compiler_ = open_planning_device(kUsualSmCount);
};

template <typename Kind>
Backend& the_only() {
  static auto& backend = *new Kind;
  return backend;
}

}  // namespace

Backend& backend_for(int device) {
  if (device >= kCurrentGpu) return card_backend(device);
  if (device == kEmulator) return the_only<EmulatorBackend>();
  if (device == kCompileOnly) return the_only<CompilingBackend>();
  refuse("the device", "a card's number, kCurrentGpu, kEmulator or kCompileOnly",
         std::to_string(device));
}

}  // namespace stepgemm::library
