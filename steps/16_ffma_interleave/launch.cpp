// Step 16: step 13's kernel, with the yield and reuse bits of its promotion rewritten in the cubin.
//   ./run.sh sass 13 16
#include "steps/step.h"

namespace stepgemm {
namespace {

constexpr int kOverlap = 13;
// The warp yields on one FFMA in so many, and reuses registers on the others.
constexpr int kYieldPeriod = 4;

std::vector<Estimate> estimate_interleave(const Shape& shape, int sm_count,
                                          const Constants& pinned) {
  return find_step(kOverlap).selector(shape, sm_count, pinned);
}

// The runtime patches any kernel that has a pattern, after NVRTC and before the card loads it.
Launch plan_interleave(Device& device, const Gemm& gemm, KernelSource source) {
  source.constants.emplace(kPatternConstant, kYieldPeriod);  // unless the caller has pinned one
  return find_step(kOverlap).plan(device, gemm, std::move(source));
}

}  // namespace

extern const Step kStep16{.number = 16,
                          .name = "ffma_interleave",
                          .idea = "patch the promotion's yield and reuse bits",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_interleave,
                          .selector = estimate_interleave,
                          .builds_on = kOverlap,
                          .patch = "sass_tools/interleave.cpp"};

}  // namespace stepgemm
