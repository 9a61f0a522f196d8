// Step 16: step 13's kernel, with the yield and reuse bits of its promotion rewritten in the cubin.
//   ./run.sh sass 13 16
#include "steps/16_ffma_interleave/launch.h"

#include "steps/13_overlap/launch.h"

namespace stepgemm {
namespace {

// The runtime patches any kernel that has a pattern, after NVRTC and before the card loads it.
Plan plan_interleave(Planner& device, const Gemm& gemm, KernelSource source) {
  source.constants.emplace(kPatternConstant, kYieldPeriod);  // unless the caller has pinned one
  return plan_overlap(device, gemm, std::move(source));
}

}  // namespace

extern const Step kStep16{.number = 16,
                          .name = "ffma_interleave",
                          .idea = "patch the promotion's yield and reuse bits",
                          .plan = plan_interleave,
                          .selector = estimate_overlap,
                          .builds_on = 13,
                          .patch = "sass_tools/interleave.cpp"};

}  // namespace stepgemm
