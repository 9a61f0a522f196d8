#include "library/plan.h"

#include <algorithm>
#include <string>

#include "library/cast_plans.h"
#include "library/gemm_rules.h"
#include "library/menu.h"
#include "library/tensor_rules.h"
#include "steps/options/launch.h"

namespace stepgemm::library {
namespace {

Limits limits_of(const Call& call, const Backend& backend) {
  const Options& options = call.options;
  if (options.sm_count < 0) refuse("sm_count", "0 or more", std::to_string(options.sm_count));
  const int all = backend.sm_count();
  int allowed = all;
  for (const int limit : {options.sm_count, call.context_sms}) {
    if (limit != 0) allowed = std::min(allowed, limit);
  }
  return {.sm_count = allowed,
          .leaves_sms_free = allowed < all,
          .batch_invariant = options.batch_invariant};
}

}  // namespace

Plan make_plan(const Call& call, Backend& backend) {
  const Limits limits = limits_of(call, backend);
  Plan plan;
  plan.alignments.fill(kRowAlignment);
  plan.alignments[kGroupTable] = sizeof(int32_t);

  if (call.is_cast()) {
    // As in a multiplication, so that they can be one group of a B's scales.
    if (call.operation == Operation::kQuantizeBlocks) plan.alignments[kDScales] = sizeof(float);
    if (const auto cast = read_cast(call))
      plan.launches.emplace_back(backend, limits.sm_count, cast);
    return plan;
  }

  const auto [recipe, gemms] = read_multiplication(call);
  if (gemms.empty()) return plan;
  if (recipe == Recipe::kBlock)
    plan.alignments[kBScales] = sizeof(float);  // TMA does not load them
  const Choice choice = choose_kernel(gemms.front(), recipe, limits);
  KernelSource source = library_source(*choice.step, gemms.front().shape);
  source.constants.insert(choice.constants.begin(), choice.constants.end());
  for (const Gemm& gemm : gemms) {
    plan.launches.emplace_back(backend, limits.sm_count, [&](Device& device) {
      return choice.step->plan(device, gemm, source);
    });
  }
  return plan;
}

}  // namespace stepgemm::library
