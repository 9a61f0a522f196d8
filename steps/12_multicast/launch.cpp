#include "steps/12_multicast/launch.h"

#include <algorithm>

namespace stepgemm {

std::vector<int> cluster_sizes(const Shape& shape, int sm_count, const Constants& pinned,
                               const Tiling& tiling) {
  const bool can_pair = shape.m > tiling.block_m && sm_count > 1;
  return choices(pinned, "kClusterBlocks", can_pair ? std::vector{1, 2} : std::vector{1});
}

Tiling tiling_of(const Constants& constants) {
  return {static_cast<int>(constants.at("kBlockM")), static_cast<int>(constants.at("kBlockN")),
          static_cast<int>(constants.at("kClusterBlocks"))};
}

void make_persistent(Launch& launch, const Device& device, int cluster_blocks, int64_t stacks) {
  const int64_t clusters = std::max(device.sm_count() / cluster_blocks, 1);
  launch.cluster_blocks = cluster_blocks;
  launch.blocks = std::min(stacks, clusters) * cluster_blocks;
}

std::vector<Estimate> estimate_multicast(const Shape& shape, int sm_count,
                                         const Constants& pinned) {
  std::vector<Estimate> estimates;
  for (Tiling tiling : tilings(shape, pinned, all_widths())) {
    for (const int blocks : cluster_sizes(shape, sm_count, pinned, tiling)) {
      tiling.cluster_blocks = blocks;
      estimates.push_back(estimate(shape, sm_count, tiling));
      estimates.back().constants.insert(
          {{"kBandTiles", band_tiles(shape, tiling.block_m)}, {"kClusterBlocks", blocks}});
    }
  }
  return estimates;
}

Launch plan_clusters(Device& device, const Gemm& gemm, KernelSource source, Selector selector) {
  const Shape& shape = gemm.shape;
  specialize(source, shape, device.sm_count(), selector);
  source.exports.emplace_back("kClusterBlocks");
  export_store_box(source);
  Launch launch = block_for_each_tile(device, shape, std::move(source));
  const Kernel& kernel = *launch.kernel;

  const int cluster_blocks = kernel.exported("kClusterBlocks");
  const int64_t stacks = ceil_div(shape.m, int64_t{cluster_blocks} * kernel.exported("kBlockM")) *
                         ceil_div(shape.n, kernel.exported("kBlockN"));
  make_persistent(launch, device, cluster_blocks, stacks);
  launch.arguments =
      arguments(a_map(device, gemm, kernel), b_map(device, gemm, kernel, cluster_blocks),
                a_scales_map(device, gemm, kernel), gemm.b_scales, d_map(device, gemm, kernel),
                static_cast<int>(shape.m));
  return launch;
}

namespace {

Launch plan_multicast(Device& device, const Gemm& gemm, KernelSource source) {
  return plan_clusters(device, gemm, std::move(source), estimate_multicast);
}

}  // namespace

extern const Step kStep12{.number = 12,
                          .name = "multicast",
                          .idea = "one load feeds two SMs",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_multicast,
                          .selector = estimate_multicast};

}  // namespace stepgemm
