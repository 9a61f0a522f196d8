#include "steps/step.h"

namespace stepgemm {
namespace {

Plan plan_naive(Planner& device, const Gemm& gemm, KernelSource source) {
  source.exports = {"kThreads"};
  const auto kernel = device.compile(source);
  const int threads = kernel->exported("kThreads");
  const auto [m, n, k] = int_extents(gemm.shape);
  return {.source = source,
          .kernel = kernel,
          .blocks = ceil_div(gemm.shape.m * gemm.shape.n, threads),
          .threads = threads,
          .parameters = parameters(kA, kB, kAScales, kBScales, kD, m, n, k)};
}

}  // namespace

extern const Step kStep01{.number = 1,
                          .name = "naive",
                          .idea = "a thread for each output",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kFp32,
                          .plan = plan_naive};

}  // namespace stepgemm
