#include "steps/07_promotion/launch.h"

namespace stepgemm {

MapOf a_scales_map(const Gemm& gemm, const Kernel& kernel) {
  return {kAScales,
          {.element = Element::kFp32,
           .rows = k_blocks(gemm.shape),
           .columns = gemm.shape.m,
           .row_stride = gemm.a_scales_stride(),
           .box_rows = 1,
           .box_columns = kernel.exported("kBlockM")}};
}

namespace {

Plan plan_promotion(Planner& device, const Gemm& gemm, KernelSource source) {
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  const auto [m, n, k] = int_extents(gemm.shape);
  plan.parameters = parameters(a_map(gemm, kernel), b_map(gemm, kernel), a_scales_map(gemm, kernel),
                               kBScales, kD, m, n, k);
  return plan;
}

}  // namespace

extern const Step kStep07{.number = 7,
                          .name = "promotion",
                          .idea = "block scales, and FP32 sums every 128 of K",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_promotion};

}  // namespace stepgemm
