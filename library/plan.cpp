#include "library/plan.h"

#include <algorithm>

#include "common/runtime/nvrtc_compiler.h"
#include "library/gemm_rules.h"
#include "library/menu.h"
#include "library/tensor_rules.h"
#include "steps/16_ffma_interleave/launch.h"
#include "steps/options/launch.h"

namespace stepgemm::library {
namespace {

// TMA loads no table, and only token scales. So those of one group may begin on any word.
int alignment_of(const Call& call, Slot slot) {
  const Operation operation = call.operation;
  const bool has_token_b =
      operation == Operation::kWeightGradient || operation == Operation::kGroupedWeightGradient;
  const bool casts_to_words = operation == Operation::kQuantizeBlocks ||
                              operation == Operation::kQuantizeRows ||
                              operation == Operation::kQuantizeTensor;
  const bool is_words = slot == call.table() || (slot == kBScales && !has_token_b) ||
                        slot == kSecondBScales || slot == kRouteWeights ||
                        (casts_to_words && (slot == kDScales || slot == kAScales));
  return is_words ? type_bytes(call.tensors[slot]->type) : kRowAlignment;
}

// All of a plan but its tensors.
CallPlan plan_kernels(const Call& call, const Target& target) {
  Backend& backend = *target.backend;
  CallPlan plan = {1, {}, {}, {}};
  if (call.is_cast()) {
    if (const auto cast = read_cast(call, backend)) plan.kernels.emplace_back(backend, *cast);
  } else if (!call.is_layer()) {
    const Multiplication read = as_bad_argument([&] { return read_multiplication(call); });
    if (read.gemm) plan.kernels.emplace_back(backend, plan_gemm(*read.gemm, call.options, target));
    plan.launches = read.launches;
  } else if (const auto layer = plan_layer(call, target)) {
    for (const LayerPlan::Stage& stage : layer->stages)
      plan.kernels.emplace_back(backend, stage.plan);
    plan.workspace = layer->workspace.parts;
  }
  return plan;
}

}  // namespace

int usable_sms(const Options& options, const Target& target) {
  int count = target.backend->sm_count();
  for (const int limit : {options.sm_count, target.context_sms}) {
    if (limit != 0) count = std::min(count, limit);
  }
  return count;
}

Plan plan_gemm(Gemm gemm, const Options& options, const Target& target) {
  Backend& backend = *target.backend;
  gemm.sm_count = usable_sms(options, target);
  gemm.options.leaves_sms_free = gemm.sm_count < backend.sm_count();
  const auto [step, config] = choose_kernel(gemm);
  KernelSource source = library_source(*step, gemm);
  specialize(source, gemm, config);
  if (gains_by_patch(gemm, config) && backend.uses_cubins() && nvrtc_version() == kCheckedNvrtc) {
    source.constants.emplace(kPatternConstant, kYieldPeriod);
  }
  return step->plan(backend, gemm, std::move(source));
}

CallPlan plan_call(const Call& call, const Target& target) {
  require_sm_count(call.options);
  CallPlan plan = plan_kernels(call, target);
  if (plan.kernels.empty()) return {};
  for (int index = 0; index < kSlots; ++index) {
    const auto slot = static_cast<Slot>(index);
    if (!call.has(slot)) continue;
    const Tensor& tensor = *call.tensors[slot];
    plan.tensors.push_back({slot, alignment_of(call, slot), span_bytes(tensor),
                            plan.launches > 1 ? tensor.strides[0] * type_bytes(tensor.type) : 0});
  }
  return plan;
}

}  // namespace stepgemm::library
