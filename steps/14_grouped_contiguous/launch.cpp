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

// Beside what spills in a dense kernel too.
bool spills_with_groups(const Gemm& gemm, const Tiling& tiling) {
  constexpr int kWide = 224;
  const GemmOptions& options = gemm.options;
  if (options.fp32_output && options.bias_bytes != 0 && tiling.block_n >= kWide) return true;
  return gemm.shape.layout == Layout::kContiguous && is_largest(tiling);
}

// Contiguous bands run on from group to group. One that is as tall as a group keeps the fewest rows
// of A in L2, and still reads each B only once. A masked band ends with its group anyway.
std::set<int> bands(Layout layout, const Shape& one_group, int block_m) {
  const int dense = band_tiles(one_group, block_m);
  if (layout != Layout::kContiguous) return {dense};
  return {std::min(static_cast<int>(round_up(ceil_div(one_group.m, block_m), 2)), dense), dense};
}

// Groups of equal size have as many tiles, and bytes of B, as one group that is as wide as all.
std::vector<Estimate> estimate_tiling(Gemm gemm, const Shape& one_group, const Tiling& tiling,
                                      Config pinned) {
  const int64_t width = group_count(gemm.shape) * round_up(one_group.n, tiling.block_n);
  gemm.shape = {one_group.m, width, one_group.k};
  pinned.block_m = tiling.block_m;
  pinned.block_n = tiling.block_n;
  // The largest tile has no register to spare for the addresses of a wider staging tile.
  if (is_largest(tiling) && pinned.staging_columns == 0) {
    pinned.staging_columns = tiling.box_columns();
  }
  return estimate_overlap(gemm, pinned);
}

// The rows that a group may turn out to have. If its count is only a guess, a tile that just
// fills a wave at the guess would need a second wave for one row more.
std::vector<int64_t> likely_rows(const Gemm& gemm) {
  const Shape& shape = gemm.shape;
  const int64_t mean = std::max<int64_t>(valid_rows(shape) / group_count(shape), 1);
  if (!gemm.options.has_guessed_counts || mean >= shape.m) return {round_up(mean, kWarpgroupRows)};
  std::vector<int64_t> rows;
  for (const int percent : {76, 88, 100, 112, 124}) {
    const int64_t count = std::min(ceil_div(mean * percent, 100), shape.m);
    rows.push_back(round_up(count, kWarpgroupRows));
  }
  return rows;
}

double mean_microseconds(const Gemm& gemm, const std::vector<int64_t>& rows, const Config& config) {
  double total = 0;
  for (const int64_t m : rows) {
    const Shape one_group = {m, gemm.shape.n, gemm.shape.k};
    total += fastest(estimate_tiling(gemm, one_group, tiling_of(config), config)).microseconds;
  }
  return total / static_cast<double>(rows.size());
}

Plan plan_contiguous(Planner& device, const Gemm& gemm, KernelSource source) {
  return plan_main_loop(device, gemm, std::move(source), Layout::kContiguous);
}

}  // namespace

std::vector<Estimate> estimate_grouped(const Gemm& gemm, const Config& pinned) {
  constexpr double kHopeless = 1.15;  // times the fastest estimate
  const Shape& shape = gemm.shape;
  const std::vector<int64_t> rows = likely_rows(gemm);
  const Shape one_group = {rows.back(), shape.n, shape.k};

  std::vector<Estimate> estimates;
  for (const Tiling& tiling : tilings(one_group, pinned, all_widths())) {
    if (!suits_layout(shape, tiling.block_m)) {
      if (pinned.block_m == 0) continue;
      throw InputError(fmt::format("kBlockM is {}, but must divide the groups' alignment of {}",
                                   tiling.block_m, shape.alignment));
    }
    const bool has_whole_boxes = pinned.staging_columns % tiling.box_columns() == 0;
    if (pinned.block_n == 0 && (spills_with_groups(gemm, tiling) || !has_whole_boxes)) continue;
    for (Estimate estimate : estimate_tiling(gemm, one_group, tiling, pinned)) {
      estimate.microseconds = mean_microseconds(gemm, rows, estimate.config);
      // The model does not know bands, so the first one wins.
      for (const int band : bands(shape.layout, one_group, tiling.block_m)) {
        estimate.config.band_tiles = band;
        estimates.push_back(estimate);
      }
    }
  }
  const double limit = kHopeless * fastest(estimates).microseconds;
  std::erase_if(estimates, [&](const Estimate& other) { return other.microseconds > limit; });
  return estimates;
}

extern const Step kStep14{.number = 14,
                          .name = "grouped_contiguous",
                          .idea = "a B for each group of rows",
                          .layout = Layout::kContiguous,
                          .plan = plan_contiguous,
                          .selector = estimate_grouped,
                          .written_anew = "kernel.cu main_loop.cuh contiguous.cuh tile_queue.cuh"};

}  // namespace stepgemm
