#include "steps/14_grouped_contiguous/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/numerics/groups.h"

namespace stepgemm {
namespace {

// A tile has one B, so in the contiguous layout each group must begin where a tile does.
bool suits_layout(const Shape& shape, int64_t block_m) {
  return shape.layout != Layout::kContiguous || shape.alignment % block_m == 0;
}

bool is_largest(const Tiling& tiling) {
  return tiling.block_m > 2 * kWarpgroupRows && tiling.block_n >= tiling.block_m;
}

// Contiguous bands run on from group to group. One that is as tall as a group keeps the fewest rows
// of A in L2, and still reads each B only once. A masked band ends with its group anyway.
std::set<int> bands(Layout layout, const Shape& one_group, int block_m) {
  const int dense = band_tiles(one_group, block_m);
  if (layout != Layout::kContiguous) return {dense};
  return {std::min(static_cast<int>(round_up(ceil_div(one_group.m, block_m), 2)), dense), dense};
}

// Groups of equal size have as many tiles, and bytes of B, as one group that is as wide as all.
std::vector<Estimate> estimate_tiling(const Shape& one_group, int64_t groups, int sm_count,
                                      const Tiling& tiling, Constants pinned) {
  const Shape wide = {one_group.m, groups * round_up(one_group.n, tiling.block_n), one_group.k};
  pinned.insert({{"kBlockM", tiling.block_m}, {"kBlockN", tiling.block_n}});
  // The largest tile has no register to spare for the addresses of a wider staging tile.
  if (is_largest(tiling)) pinned.emplace("kStagingColumns", tiling.box_columns());
  return find_step("overlap").selector(wide, sm_count, pinned);
}

}  // namespace

std::vector<Estimate> estimate_grouped(const Shape& shape, int sm_count, const Constants& pinned) {
  constexpr double kHopeless = 1.15;  // times the fastest estimate
  const int64_t groups = group_count(shape);
  const int64_t mean_rows = std::max<int64_t>(valid_rows(shape) / groups, 1);
  const Shape one_group = {round_up(mean_rows, kWarpgroupRows), shape.n, shape.k};

  std::vector<Estimate> estimates;
  for (const Tiling& tiling : tilings(one_group, pinned, all_widths())) {
    if (!suits_layout(shape, tiling.block_m)) {
      if (!pinned.contains("kBlockM")) continue;
      throw InputError(fmt::format("kBlockM is {}, but must divide the groups' alignment of {}",
                                   tiling.block_m, shape.alignment));
    }
    // The contiguous kernel spills registers in the largest tile.
    if (shape.layout == Layout::kContiguous && is_largest(tiling) && !pinned.contains("kBlockN")) {
      continue;
    }
    for (Estimate estimate : estimate_tiling(one_group, groups, sm_count, tiling, pinned)) {
      // The model does not know bands, so the first one wins.
      for (const int band : bands(shape.layout, one_group, tiling.block_m)) {
        estimate.constants["kBandTiles"] = band;
        estimates.push_back(estimate);
      }
    }
  }
  const double limit = kHopeless * fastest(estimates).microseconds;
  std::erase_if(estimates, [&](const Estimate& other) { return other.microseconds > limit; });
  return estimates;
}

Launch plan_grouped(Device& device, const Gemm& gemm, KernelSource source) {
  pin_options(source, gemm);
  specialize(source, gemm.shape, device.sm_count(), estimate_grouped);
  source.exports.emplace_back("kClusterBlocks");
  export_store_box(source);

  // To TMA, the groups are one tall A, B and D.
  const Shape& shape = gemm.shape;
  Gemm whole = with_bf16_output(gemm);
  whole.shape = {stored_rows(shape), shape.n, shape.k};
  Gemm weights = whole;
  weights.shape.n *= group_count(shape);
  // Each masked group has its own tiles, and its own scales of A: as if K were that much longer.
  const int64_t pieces = shape.layout == Layout::kMasked ? group_count(shape) : 1;
  const Shape piece = {whole.shape.m / pieces, shape.n, shape.k};
  Gemm scales = gemm;
  scales.shape = {piece.m, shape.n, pieces * k_blocks(shape) * kScaleBlock};

  Launch launch = block_for_each_tile(device, piece, std::move(source));
  const Kernel& kernel = *launch.kernel;
  const int cluster_blocks = kernel.exported("kClusterBlocks");
  const int64_t most_tiles = pieces * launch.blocks;
  make_persistent(launch, device, cluster_blocks, ceil_div(most_tiles, cluster_blocks));
  launch.dependent = true;
  launch.arguments =
      arguments(a_map(device, whole, kernel), b_map(device, weights, kernel, cluster_blocks),
                a_scales_map(device, scales, kernel), gemm.b_scales, d_map(device, whole, kernel),
                extents(gemm), destination(gemm));
  return launch;
}

namespace {

Launch plan_contiguous(Device& device, const Gemm& gemm, KernelSource source) {
  Launch launch = plan_grouped(device, gemm, std::move(source));
  add_arguments(launch, gemm.row_groups, static_cast<int>(group_count(gemm.shape)));
  return launch;
}

}  // namespace

extern const Step kStep14{.number = 14,
                          .name = "grouped_contiguous",
                          .idea = "a B for each group of rows",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .layout = Layout::kContiguous,
                          .plan = plan_contiguous,
                          .selector = estimate_grouped,
                          .written_anew = "kernel.cu main_loop.cuh contiguous.cuh tile_queue.cuh"};

}  // namespace stepgemm
