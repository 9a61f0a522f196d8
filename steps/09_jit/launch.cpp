#include "steps/09_jit/launch.h"

namespace stepgemm {

void specialize(KernelSource& source, const Shape& shape, int sm_count, Selector selector) {
  source.constants.merge(fastest(selector(shape, sm_count, source.constants)).constants);
  source.constants.insert({{"kN", shape.n}, {"kK", shape.k}});
  source.exports.emplace_back("kStages");
}

std::vector<Estimate> estimate_widths(const Shape& shape, int sm_count, const Constants& pinned,
                                      const std::vector<int>& widths) {
  std::vector<Estimate> estimates;
  for (const Tiling& tiling : tilings(shape, pinned, widths)) {
    estimates.push_back(estimate(shape, sm_count, tiling));
  }
  return estimates;
}

Launch plan_specialized(Device& device, const Gemm& gemm, KernelSource source, Selector selector) {
  specialize(source, gemm.shape, device.sm_count(), selector);
  export_store_box(source);
  Launch launch = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *launch.kernel;
  launch.arguments =
      arguments(a_map(device, gemm, kernel), b_map(device, gemm, kernel),
                a_scales_map(device, gemm, kernel), gemm.b_scales, d_map(device, gemm, kernel));
  return launch;
}

namespace {

// No wgmma of these widths crosses from one of B's scale blocks into the next.
std::vector<Estimate> estimate_jit(const Shape& shape, int sm_count, const Constants& pinned) {
  return estimate_widths(shape, sm_count, pinned, {16, 32, 64, 128, 256});
}

Launch plan_jit(Device& device, const Gemm& gemm, KernelSource source) {
  return plan_specialized(device, gemm, std::move(source), estimate_jit);
}

}  // namespace

extern const Step kStep09{.number = 9,
                          .name = "jit",
                          .idea = "a kernel compiled for each shape",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_jit,
                          .selector = estimate_jit};

}  // namespace stepgemm
