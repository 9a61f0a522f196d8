#include "steps/14_grouped_contiguous/launch.h"

namespace stepgemm {
namespace {

// Nothing in the launch depends on the counts, so a CUDA graph that holds it stays right.
Plan plan_masked(Planner& device, const Gemm& gemm, KernelSource source) {
  return plan_main_loop(device, gemm, std::move(source), Layout::kMasked);
}

}  // namespace

extern const Step kStep15{.number = 15,
                          .name = "grouped_masked",
                          .idea = "row counts that only the GPU knows",
                          .layout = Layout::kMasked,
                          .plan = plan_masked,
                          .selector = estimate_grouped};

}  // namespace stepgemm
