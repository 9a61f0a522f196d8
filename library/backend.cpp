#include "library/backend.h"

#include <cstring>

#include "common/emulator/tensor_map.h"
#include "common/runtime/emulator_device.h"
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
      if (is_host_readable(addresses[slot]) == false) {
        refuse(call.name(slot), "host memory, for the emulator", "an address that is not readable");
      }
      const bool is_output = slot == kD || slot == kDScales;
      borrowed.push_back(
          emulator_->borrow(addresses[slot], span_bytes(*call.tensors[slot]),
                            is_output ? Permission::kReadAndWrite : Permission::kRead));
    }
    if (call.has(kGroupTable)) require_values(call, copy_rows);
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
  using Backend::Backend;

  void run(std::span<const Recording> /*launches*/, const Call& /*call*/,
           const Addresses& /*addresses*/) override {}

 private:
  std::shared_ptr<const Kernel> load(const KernelSource& source) override {
    return compiler_->compile(source);
  }

  std::unique_ptr<Device> compiler_ = open_planning_device(sm_count());
};

}  // namespace

Backend& emulator_backend() {
  static auto& backend = *new EmulatorBackend;
  return backend;
}

Backend& compiling_backend(int sm_count) {
  static auto& backends = *new Memo<int, Backend*>;
  return *backends.get(sm_count, [sm_count] { return new CompilingBackend(sm_count); });
}

Backend& backend_for(const Call& call) {
  const int device = call.options.device;
  if (device >= kCurrentGpu) return card_backend(device, call.tensors[kA]->data);
  if (device == kEmulator) return emulator_backend();
  if (device == kCompileOnly) {
    const Backend* const card = find_card_backend(kCurrentGpu);
    return compiling_backend(card != nullptr ? card->sm_count() : kUsualSmCount);
  }
  refuse("the device", "a card's number, kCurrentGpu, kEmulator or kCompileOnly",
         std::to_string(device));
}

}  // namespace stepgemm::library
