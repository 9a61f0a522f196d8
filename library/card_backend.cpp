#include <fmt/format.h>

#include "common/runtime/gpu_kernel.h"
#include "common/runtime/gpu_probe.h"
#include "common/runtime/gpu_tensor_map.h"
#include "library/backend.h"
#include "library/card_context.h"
#include "library/card_memory.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

class CardBackend final : public Backend {
 public:
  CardBackend(int card, int sm_count) : Backend(sm_count), card_(card) {}

  TensorMap tensor_map(const TensorMapSpec& spec) override {
    const OnCard scope(card_);
    return encode_tensor_map(spec);
  }

  [[nodiscard]] int sms_for(void* stream) const override {
    return context_sms(card_, static_cast<CUstream>(stream));
  }

  void run(std::span<const Recording> launches, const Call& call,
           const Addresses& addresses) override {
    const OnCard scope(card_);
    auto* const stream = static_cast<CUstream>(call.options.stream);
    for (const Slot slot : kAllSlots) {
      if (call.has(slot)) require_reachable(call.name(slot), addresses[slot], card_, stream);
    }
    if (call.has(kGroupTable) && asks_to_check_values(call.options) && !is_capturing(stream)) {
      require_values(call, [=](void* to, const Rows& from) { copy_to_host(to, from, stream); });
    }
    for (const Recording& recording : launches) {
      Recording::Arguments filled;
      recording.fill(filled, addresses, move_tensor_map);
      const Launch& launch = recording.launch();
      GpuKernel::of(launch).enqueue(launch, filled.pointers.data(), stream);
    }
  }

 private:
  std::shared_ptr<const Kernel> load(const KernelSource& source) override {
    const OnCard scope(card_);
    return std::make_shared<GpuKernel>(source, card_);
  }

  int card_;
};

// Null if it is no usable Hopper.
Backend* backend_of(int card) {
  static auto& cards = *new Memo<int, Backend*>;
  return cards.get(card, [card] {
    const GpuProbe probe = probe_gpu(card);
    return diagnose(probe) ? nullptr : new CardBackend(card, probe.sm_count);
  });
}

// A thread without a context has no current card, and the data tell which one is meant.
int card_meant(int device, const void* data) {
  if (device >= 0) return device;
  const std::optional<int> current = current_card();
  return current ? *current : card_holding(data).value_or(0);
}

}  // namespace

Backend* find_card_backend(int device) {
  return backend_of(device >= 0 ? device : current_card().value_or(0));
}

Backend& card_backend(int device, const void* data) {
  const int card = card_meant(device, data);
  if (Backend* const backend = backend_of(card)) return *backend;
  const GpuProbe probe = probe_gpu(card);
  if (probe.cards > 0 && card >= probe.cards) {
    refuse("the device", fmt::format("a card from 0 to {}", probe.cards - 1), std::to_string(card));
  }
  throw std::runtime_error(diagnose(probe).value_or("CUDA did not start at the first call"));
}

}  // namespace stepgemm::library
