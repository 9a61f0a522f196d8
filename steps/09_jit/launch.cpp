#include "steps/09_jit/launch.h"

namespace stepgemm {

Plan plan_specialized(Planner& device, const Gemm& gemm, KernelSource source) {
  export_store_box(source);
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  plan.parameters = parameters(a_map(gemm, kernel), b_map(gemm, kernel), a_scales_map(gemm, kernel),
                               kBScales, d_map(gemm, kernel));
  return plan;
}

namespace {

// No wgmma of these widths crosses from one of B's scale blocks into the next.
std::vector<Estimate> estimate_jit(const Gemm& gemm, const Config& pinned) {
  return estimate_widths(gemm, pinned, {16, 32, 64, 128, 256});
}

}  // namespace

extern const Step kStep09{.number = 9,
                          .name = "jit",
                          .idea = "a kernel compiled for each shape",
                          .plan = plan_specialized,
                          .selector = estimate_jit};

}  // namespace stepgemm
