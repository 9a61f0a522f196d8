#include <algorithm>

#include "steps/10_unaligned_blocks/launch.h"

namespace stepgemm {
namespace {

Launch plan_rasterization(Device& device, const Gemm& gemm, KernelSource source) {
  specialize(source, gemm.shape, device.sm_count(), kAllWidths);
  export_store_box(source);
  Launch launch = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *launch.kernel;
  launch.blocks = std::min<int64_t>(launch.blocks, device.sm_count());
  launch.arguments = arguments(a_map(device, gemm, kernel), b_map(device, gemm, kernel),
                               a_scales_map(device, gemm, kernel), gemm.b_scales,
                               d_map(device, gemm, kernel), static_cast<int>(gemm.shape.m));
  return launch;
}

}  // namespace

extern const Step kStep11{.number = 11,
                          .name = "rasterization",
                          .idea = "persistent blocks, and a tile order for L2",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_rasterization};

}  // namespace stepgemm
