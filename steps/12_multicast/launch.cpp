#include <algorithm>

#include "steps/10_unaligned_blocks/launch.h"

namespace stepgemm {
namespace {

Launch plan_multicast(Device& device, const Gemm& gemm, KernelSource source) {
  const Shape& shape = gemm.shape;
  specialize(source, shape, device.sm_count(), kAllWidths);
  const int64_t tiles_down = ceil_div(shape.m, source.constants.at("kBlockM"));
  source.constants.insert({"kClusterBlocks", tiles_down % 2 == 0 && device.sm_count() > 1 ? 2 : 1});
  source.exports.emplace_back("kClusterBlocks");
  export_store_box(source);
  Launch launch = block_for_each_tile(device, shape, std::move(source));
  const Kernel& kernel = *launch.kernel;

  launch.cluster_blocks = kernel.exported("kClusterBlocks");
  const int64_t cluster_tiles =
      ceil_div(tiles_down, launch.cluster_blocks) * ceil_div(shape.n, kernel.exported("kBlockN"));
  const int64_t clusters = std::max(device.sm_count() / launch.cluster_blocks, 1);
  launch.blocks = std::min(cluster_tiles, clusters) * launch.cluster_blocks;
  launch.arguments =
      arguments(a_map(device, gemm, kernel), b_map(device, gemm, kernel, launch.cluster_blocks),
                a_scales_map(device, gemm, kernel), gemm.b_scales, d_map(device, gemm, kernel),
                static_cast<int>(shape.m));
  return launch;
}

}  // namespace

extern const Step kStep12{.number = 12,
                          .name = "multicast",
                          .idea = "one load feeds two SMs",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_multicast};

}  // namespace stepgemm
