#include "steps/02_shared_tiles/launch.h"

namespace stepgemm {

Launch block_for_each_tile(Device& device, const Shape& shape, KernelSource source) {
  source.exports.insert(source.exports.end(),
                        {"kBlockM", "kBlockN", "kBlockK", "kThreads", "sizeof(SharedStorage)"});
  const auto kernel = device.compile(source);
  return {.kernel = kernel,
          .blocks = ceil_div(shape.m, kernel->exported("kBlockM")) *
                    ceil_div(shape.n, kernel->exported("kBlockN")),
          .threads = kernel->exported("kThreads"),
          .shared_bytes = kernel->exported("sizeof(SharedStorage)"),
          .arguments = {}};
}

Launch plan_shared_tiles(Device& device, const Gemm& gemm, KernelSource source) {
  Launch launch = block_for_each_tile(device, gemm.shape, std::move(source));
  const auto [m, n, k] = int_extents(gemm.shape);
  launch.arguments = arguments(gemm.a, gemm.b, gemm.a_scales, gemm.b_scales, gemm.d, m, n, k);
  return launch;
}

extern const Step kStep02{.number = 2,
                          .name = "shared_tiles",
                          .idea = "tiles in shared memory and in registers",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kFp32,
                          .plan = plan_shared_tiles};

}  // namespace stepgemm
