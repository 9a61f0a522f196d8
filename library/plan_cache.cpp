#include "library/plan_cache.h"

#include <algorithm>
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
  Signature(const Call& call, const Backend& backend) {
    add(reinterpret_cast<intptr_t>(&backend), call.operation, call.expected_rows, call.rounding,
        call.context_sms, call.options.sm_count, call.options.alignment,
        call.options.batch_invariant, letters_of(call.options.compiled_dims));
    for (const Slot slot : kAllSlots) {
      if (!call.has(slot)) continue;
      const Tensor& tensor = *call.tensors[slot];
      add(int64_t{tensor.rank} << 16 | slot << 8 | static_cast<int>(tensor.type));
      for (int i = 0; i < std::min(tensor.rank, Tensor::kMaxRank); ++i) {
        add(tensor.shape[i], tensor.strides[i]);
      }
    }
  }

  bool operator==(const Signature& other) const { return bytes() == other.bytes(); }

  struct Hash {
    size_t operator()(const Signature& signature) const {
      return std::hash<std::string_view>{}(signature.bytes());
    }
  };

 private:
  static constexpr size_t kOptionWords = 9;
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

  void add(auto... values) { ((words_[size_++] = static_cast<int64_t>(values)), ...); }

  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(int64_t)};
  }

  std::array<int64_t, kOptionWords + kSlots * kTensorWords> words_ = {};
  size_t size_ = 0;
};

class PlanCache {
 public:
  // Two threads may make the same plan at once. They still share one compilation.
  std::shared_ptr<const Plan> plan_for(const Call& call, Backend& backend) {
    const Signature signature(call, backend);
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = plans_.find(signature); found != plans_.end()) return found->second;
    }
    auto plan = std::make_shared<const Plan>(make_plan(call, backend));
    const std::scoped_lock lock(mutex_);
    if (plans_.size() == kMostPlans) plans_.clear();
    plans_.emplace(signature, plan);
    return plan;
  }

 private:
  // A server may meet new shapes for ever. A plan takes about 3 KB, and is quickly made again.
  static constexpr size_t kMostPlans = 1 << 15;

  std::shared_mutex mutex_;
  std::unordered_map<Signature, std::shared_ptr<const Plan>, Signature::Hash> plans_;
};

void require_outputs_apart(const Call& call) {
  for (const Slot output : kOutputSlots) {
    if (!call.has(output)) continue;
    const Footprint written = footprint_of(*call.tensors[output]);
    for (const Slot other : kAllSlots) {
      if (other != output && call.has(other) &&
          overlap(written, footprint_of(*call.tensors[other]))) {
        refuse_overlap(call.name(output), call.name(other));
      }
    }
  }
}

void perform(Call call, bool launches) {
  static auto& cache = *new PlanCache;
  Backend& backend = backend_for(call);
  call.context_sms = backend.sms_for(call.options.stream);
  const auto plan = cache.plan_for(call, backend);
  if (plan->launches.empty() || call.options.device == kCompileOnly) return;

  Addresses addresses = {};
  for (const Slot slot : kAllSlots) {
    if (!call.has(slot)) continue;
    addresses[slot] = call.tensors[slot]->data;
    require_address(call.name(slot), addresses[slot], plan->alignments[slot]);
  }
  require_outputs_apart(call);
  backend.run(launches ? std::span(plan->launches) : std::span<const Recording>(), call, addresses);
}

}  // namespace

void run(const Call& call) { perform(call, true); }

void check(const Call& call) { perform(call, false); }

}  // namespace stepgemm::library
