#include "steps/step.h"

namespace stepgemm {
namespace {

Launch plan_naive(Device& device, const Gemm& gemm, KernelSource source) {
  source.exports = {"kThreads"};
  const auto kernel = device.compile(source);
  const int threads = kernel->exported("kThreads");
  const auto [m, n, k] = int_extents(gemm.shape);
  return {.kernel = kernel,
          .blocks = ceil_div(gemm.shape.m * gemm.shape.n, threads),
          .threads = threads,
          .arguments = arguments(gemm.a, gemm.b, gemm.a_scales, gemm.b_scales, gemm.d, m, n, k)};
}

}  // namespace

extern const Step kStep01{.number = 1,
                          .name = "naive",
                          .idea = "a thread for each output",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kFp32,
                          .plan = plan_naive};

}  // namespace stepgemm
