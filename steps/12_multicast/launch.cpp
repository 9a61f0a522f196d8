#include "steps/12_multicast/launch.h"

#include <algorithm>

namespace stepgemm {

std::vector<int> cluster_sizes(const Gemm& gemm, const Config& pinned, const Tiling& tiling) {
  const bool can_pair = gemm.shape.m > tiling.block_m && gemm.sm_count > 1;
  return choices(pinned.cluster_blocks, can_pair ? std::vector{1, 2} : std::vector{1});
}

std::vector<Estimate> estimate_clusters(const Gemm& gemm, const Config& pinned,
                                        const std::vector<Tiling>& tilings) {
  std::vector<Estimate> estimates;
  for (Tiling tiling : tilings) {
    for (const int blocks : cluster_sizes(gemm, pinned, tiling)) {
      tiling.cluster_blocks = blocks;
      Config& config = estimates.emplace_back(estimate(gemm, tiling)).config;
      config.cluster_blocks = blocks;
      config.parts = tiling.parts;
      config.band_tiles = band_tiles(gemm.shape, tiling.block_m);
    }
  }
  return estimates;
}

int64_t count_stacks(const Shape& shape, const Kernel& kernel) {
  const int64_t rows = int64_t{kernel.exported("kClusterBlocks")} * kernel.exported("kBlockM");
  return ceil_div(shape.m, rows) * ceil_div(shape.n, kernel.exported("kBlockN"));
}

int64_t persistent_blocks(int sm_count, int cluster_blocks, int64_t stacks) {
  const int64_t clusters = std::max(sm_count / cluster_blocks, 1);
  return std::min(stacks, clusters) * cluster_blocks;
}

namespace {

std::vector<Estimate> estimate_multicast(const Gemm& gemm, const Config& pinned) {
  return estimate_clusters(gemm, pinned, tilings(gemm.shape, pinned, all_widths()));
}

Plan plan_multicast(Planner& device, const Gemm& gemm, KernelSource source) {
  source.exports.emplace_back("kClusterBlocks");
  export_store_box(source);
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  plan.cluster_blocks = kernel.exported("kClusterBlocks");
  plan.blocks =
      persistent_blocks(gemm.sm_count, plan.cluster_blocks, count_stacks(gemm.shape, kernel));
  plan.parameters = parameters(a_map(gemm, kernel), b_map(gemm, kernel, plan.cluster_blocks),
                               a_scales_map(gemm, kernel), kBScales, d_map(gemm, kernel),
                               static_cast<int>(gemm.shape.m));
  return plan;
}

}  // namespace

extern const Step kStep12{.number = 12,
                          .name = "multicast",
                          .idea = "one load feeds two SMs",
                          .plan = plan_multicast,
                          .selector = estimate_multicast};

}  // namespace stepgemm
