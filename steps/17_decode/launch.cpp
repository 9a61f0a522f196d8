#include "steps/options/launch.h"
#include "steps/17_decode/selector.h"

namespace stepgemm {
namespace {

Launch plan_decode(Device& device, const Gemm& gemm, KernelSource source) {
  pin_options(source, gemm);
  specialize(source, gemm.shape, device.sm_count(), estimate_decode);
  source.exports.insert(source.exports.end(), {"kSplit", "kDependentLaunch", "kConstantWeights"});
  Launch launch = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *launch.kernel;
  launch.cluster_blocks = kernel.exported("kSplit");
  launch.blocks *= launch.cluster_blocks;
  launch.dependent = kernel.exported("kDependentLaunch") != 0;
  if (kernel.exported("kConstantWeights") != 0) launch.constant_inputs = {gemm.b};
  launch.arguments = arguments(a_map(device, gemm, kernel), b_map(device, gemm, kernel),
                               a_scales_map(device, gemm, kernel), gemm.b_scales, extents(gemm),
                               destination(gemm));
  return launch;
}

}  // namespace

extern const Step kStep17{.number = 17,
                          .name = "decode",
                          .idea = "small M at the speed of memory",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_decode,
                          .selector = estimate_decode,
                          .builds_on = 13,
                          .written_anew = "kernel.cu split_k.cuh selector.cpp"};

}  // namespace stepgemm
