#include <fmt/format.h>

#include "common/runtime/gpu_kernel.h"
#include "common/runtime/gpu_probe.h"
#include "common/runtime/gpu_tensor_map.h"
#include "library/card_context.h"
#include "library/card_memory.h"
#include "library/plan.h"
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

  // Only run() comes here, and so the thread has a context.
  void move_tensor_map(TensorMap& map, const TensorMapSpec& /*spec*/, const void* data) override {
    const CUresult result = DRIVER_FUNCTION(cuTensorMapReplaceAddress)(
        reinterpret_cast<CUtensorMap*>(&map), const_cast<void*>(data));
    check_driver(result, "changing a tensor map's address");
  }

  void run(const CallPlan& plan, int64_t launches, const Call& call,
           const Target& target) override {
    const OnCard scope(card_, target.is_current);
    auto* const stream = static_cast<CUstream>(call.options.stream);
    for (const CallPlan::Use& use : plan.tensors) {
      require_reachable(call.name(use.slot), call.tensors[use.slot]->data, card_, stream);
    }
    if (call.has(call.table()) && asks_to_check_values(call.options) && !is_capturing(stream)) {
      require_values(call, [=](void* to, const Rows& from) { copy_to_host(to, from, stream); });
    }
    for (int64_t i = 0; i < launches; ++i) {
      const Addresses addresses = plan.addresses(call, i);
      for (const Binder& kernel : plan.kernels) {
        Binder::Arguments filled;
        kernel.fill(filled, addresses);
        const Launch& grid = kernel.grid();
        static_cast<const GpuKernel&>(*grid.kernel).enqueue(grid, filled.pointers.data(), stream);
      }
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
  static thread_local std::pair<int, Backend*> last = {-1, nullptr};  // which spares the locks
  if (last.first == card) return last.second;
  last = {card, cards.get(card, [card] {
            const GpuProbe probe = probe_gpu(card);
            return diagnose(probe) ? nullptr : new CardBackend(card, probe.sm_count);
          })};
  return last.second;
}

// A thread without a context has no current card, and the data tell which one is meant.
std::pair<int, Target> card_meant(const Options& options, const void* data) {
  const std::optional<ContextFacts> current = current_context();
  int card = options.device;
  if (card < 0) card = current ? current->card : card_holding(data).value_or(0);
  Backend* const backend = backend_of(card);
  if (backend == nullptr) return {card, {}};
  const int sms = context_sms(card, static_cast<CUstream>(options.stream), current);
  return {card, {backend, sms, current && current->card == card}};
}

}  // namespace

Target find_card_target(const Options& options) { return card_meant(options, nullptr).second; }

Target card_target(const Options& options, const void* data) {
  const auto [card, target] = card_meant(options, data);
  if (target.backend != nullptr) return target;
  const GpuProbe probe = probe_gpu(card);
  if (probe.cards > 0 && card >= probe.cards) {
    refuse("the device", fmt::format("a card from 0 to {}", probe.cards - 1), std::to_string(card));
  }
  throw std::runtime_error(diagnose(probe).value_or("CUDA did not start at the first call"));
}

}  // namespace stepgemm::library
