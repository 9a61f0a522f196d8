#include "steps/options/launch.h"
#include "steps/17_decode/selector.h"

namespace stepgemm {
namespace {

Plan plan_decode(Planner& device, const Gemm& gemm, KernelSource source) {
  source.exports.insert(source.exports.end(), {"kSplit", "kDependentLaunch", "kConstantWeights"});
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  plan.cluster_blocks = kernel.exported("kSplit");
  plan.blocks *= plan.cluster_blocks;
  plan.dependent = kernel.exported("kDependentLaunch") != 0;
  if (kernel.exported("kConstantWeights") != 0) plan.constant_inputs = {kB};
  plan.parameters = parameters(a_map(gemm, kernel), b_map(gemm, kernel), a_scales_map(gemm, kernel),
                               kBScales, extents(gemm.shape), destination(gemm));
  return plan;
}

}  // namespace

extern const Step kStep17{.number = 17,
                          .name = "decode",
                          .idea = "small M at the speed of memory",
                          .plan = plan_decode,
                          .selector = estimate_decode,
                          .builds_on = 13,
                          .written_anew = "kernel.cu split_k.cuh selector.cpp"};

}  // namespace stepgemm
