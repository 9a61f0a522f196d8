#include "steps/02_shared_tiles/launch.h"

namespace stepgemm {

Plan block_for_each_tile(Planner& device, const Shape& shape, KernelSource source) {
  source.exports.insert(source.exports.end(),
                        {"kBlockM", "kBlockN", "kBlockK", "kThreads", "sizeof(SharedStorage)"});
  const auto kernel = device.compile(source);
  return {.source = source,
          .kernel = kernel,
          .blocks = ceil_div(shape.m, kernel->exported("kBlockM")) *
                    ceil_div(shape.n, kernel->exported("kBlockN")),
          .threads = kernel->exported("kThreads"),
          .shared_bytes = kernel->exported("sizeof(SharedStorage)")};
}

Plan plan_shared_tiles(Planner& device, const Gemm& gemm, KernelSource source) {
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const auto [m, n, k] = int_extents(gemm.shape);
  plan.parameters = parameters(kA, kB, kAScales, kBScales, kD, m, n, k);
  return plan;
}

extern const Step kStep02{.number = 2,
                          .name = "shared_tiles",
                          .idea = "tiles in shared memory and in registers",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kFp32,
                          .plan = plan_shared_tiles};

}  // namespace stepgemm
