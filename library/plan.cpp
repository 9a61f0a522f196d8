#include "library/plan.h"

#include <algorithm>

#include "library/gemm_rules.h"
#include "library/menu.h"
#include "library/tensor_rules.h"
#include "steps/options/launch.h"

namespace stepgemm::library {

Plan plan_gemm(Gemm gemm, const Options& options, const Target& target) {
  Backend& backend = *target.backend;
  gemm.sm_count = backend.sm_count();
  for (const int limit : {options.sm_count, target.context_sms}) {
    if (limit != 0) gemm.sm_count = std::min(gemm.sm_count, limit);
  }
  gemm.options.leaves_sms_free = gemm.sm_count < backend.sm_count();
  const auto [step, config] = choose_kernel(gemm);
  KernelSource source = library_source(*step, gemm);
  specialize(source, gemm, config);
  return step->plan(backend, gemm, std::move(source));
}

CallPlan plan_call(const Call& call, const Target& target) {
  require_sm_count(call.options);
  const Multiplication read = call.is_cast()
                                  ? Multiplication()
                                  : as_bad_argument([&] { return read_multiplication(call); });
  std::optional<Plan> planned;
  if (call.is_cast()) planned = read_cast(call, *target.backend);
  if (read.gemm) planned = plan_gemm(*read.gemm, call.options, target);
  if (!planned) return {};

  const bool has_token_b = read.gemm && facts_of(read.gemm->recipe).b_scales == Scales::kToken;
  const bool casts_to_words = call.operation == Operation::kQuantizeBlocks ||
                              call.operation == Operation::kQuantizeRows ||
                              call.operation == Operation::kQuantizeTensor;
  CallPlan plan = {read.launches, Binder(*target.backend, *planned), {}};
  for (int index = 0; index < kSlots; ++index) {
    const auto slot = static_cast<Slot>(index);
    if (!call.has(slot)) continue;
    // TMA loads no table, and only token scales. So those of one group may begin on any word.
    const bool is_words = slot == call.table() || (slot == kBScales && !has_token_b) ||
                          (casts_to_words && (slot == kDScales || slot == kAScales));
    const Tensor& tensor = *call.tensors[slot];
    plan.tensors.push_back({slot, is_words ? int{sizeof(int32_t)} : kRowAlignment,
                            span_bytes(tensor),
                            read.launches > 1 ? tensor.strides[0] * type_bytes(tensor.type) : 0});
  }
  return plan;
}

}  // namespace stepgemm::library
