// The path of every call: find its plan, check its addresses, launch.
#include <algorithm>
#include <bit>
#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <unordered_map>

#include "library/overlap.h"
#include "library/plan.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

// Everything about a call but its addresses and its stream. Equal calls pass the same checks, so a
// call that finds its plan needs none of them.
class Signature {
 public:
  Signature(const Call& call, const Target& target) {
    add(reinterpret_cast<intptr_t>(target.backend), target.context_sms, call.operation,
        call.expected_rows, call.rounding, call.padding, call.options.sm_count,
        call.options.alignment, call.options.batch_invariant,
        letters_of(call.options.compiled_dims));
    for (int slot = 0; slot < kSlots; ++slot) {
      if (!call.has(slot)) continue;
      const Tensor& tensor = *call.tensors[slot];
      add(int64_t{tensor.rank} << 16 | slot << 8 | static_cast<int>(tensor.type));
      for (int i = 0; i < std::min(tensor.rank, Tensor::kMaxRank); ++i) {
        add(tensor.shape[i], tensor.strides[i]);
      }
    }
  }

  bool operator==(const Signature& other) const {
    return std::ranges::equal(std::span(words_).first(size_),
                              std::span(other.words_).first(other.size_));
  }

  struct Hash {
    size_t operator()(const Signature& signature) const noexcept { return signature.hash_; }
  };

 private:
  static constexpr size_t kOptionWords = 10;
  static constexpr size_t kTensorWords = 1 + 2 * Tensor::kMaxRank;

  // A bit for each of m, n and k, and one for any other letter.
  static int letters_of(const char* text) {
    if (text == nullptr) return -1;
    constexpr std::string_view kLetters = "mnk";
    int bits = 0;
    for (const char letter : std::string_view(text)) {
      bits |= 1 << std::min(kLetters.find(letter), kLetters.size());
    }
    return bits;
  }

  // The table takes the hash modulo a prime, so it need only depend on every word and its place.
  void add(auto... values) {
    constexpr int kTurn = 7;
    for (const int64_t word : {static_cast<int64_t>(values)...}) {
      words_[size_++] = word;
      hash_ = std::rotl(hash_, kTurn) + word;
    }
  }

  std::array<int64_t, kOptionWords + kSlots * kTensorWords> words_;  // only size_ of them are set
  uint32_t size_ = 0;
  size_t hash_ = 0;
};

class PlanCache {
 public:
  // Two threads may make the same plan at once. They still share one compilation.
  std::shared_ptr<const CallPlan> plan_for(const Call& call, const Target& target) {
    const Signature signature(call, target);
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = plans_.find(signature); found != plans_.end()) return found->second;
    }
    auto plan = std::make_shared<const CallPlan>(plan_call(call, target));
    const std::scoped_lock lock(mutex_);
    if (plans_.size() == kMostPlans) plans_.clear();
    plans_.emplace(signature, plan);
    return plan;
  }

 private:
  // A server may meet new shapes for ever. A plan takes about 3 KB, and is quickly made again.
  static constexpr size_t kMostPlans = 1 << 15;

  std::shared_mutex mutex_;
  std::unordered_map<Signature, std::shared_ptr<const CallPlan>, Signature::Hash> plans_;
};

// Tensors whose spans do not meet need no closer look.
void require_apart(const Call& call, const CallPlan::Use& output, const CallPlan::Use& other) {
  const Tensor& written = *call.tensors[output.slot];
  const Tensor& given = *call.tensors[other.slot];
  const uintptr_t distance =
      reinterpret_cast<uintptr_t>(given.data) - reinterpret_cast<uintptr_t>(written.data);
  if ((distance < output.bytes || -distance < other.bytes) &&
      overlap(footprint_of(written), footprint_of(given))) {
    refuse_overlap(call.name(output.slot), call.name(other.slot));
  }
}

}  // namespace

void run(const Call& call, bool launches) {
  static auto& cache = *new PlanCache;
  const Target target = target_of(call);
  const auto plan = cache.plan_for(call, target);
  if (plan->launches == 0 || call.options.device == kCompileOnly) return;

  for (const CallPlan::Use& use : plan->tensors) {
    require_address(call.name(use.slot), call.tensors[use.slot]->data, use.alignment);
  }
  for (const CallPlan::Use& output : plan->tensors) {
    if (!is_output(output.slot)) continue;
    for (const CallPlan::Use& other : plan->tensors) {
      if (other.slot != output.slot) require_apart(call, output, other);
    }
  }
  target.backend->run(*plan, launches ? plan->launches : 0, call, target);
}

}  // namespace stepgemm::library
