#include "steps/14_grouped_contiguous/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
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
  if (options.fp32_output && options.bias_bytes != 0 &&
      tiling.block_n + tiling.wgmma_n() >= kWide + kWide / 2)
    return true;
  return gemm.shape.layout == Layout::kContiguous && is_largest(tiling);
}

// Contiguous bands run on from group to group. One that is as tall as a group keeps the fewest rows
// of A in L2, and still reads each B only once. A masked band ends with its group anyway.
std::set<int> bands(Layout layout, const Shape& one_group, int block_m) {
  const int dense = band_tiles(one_group, block_m);
  if (layout != Layout::kContiguous) return {dense};
  return {std::min(static_cast<int>(round_up(ceil_div(one_group.m, block_m), 2)), dense), dense};
}

// `dense` stands for all groups: it has as many tiles, and about as many bytes of B.
std::vector<Estimate> estimate_tiling(Gemm gemm, const Shape& dense, const Tiling& tiling,
                                      Config pinned) {
  gemm.shape = dense;
  pinned.block_m = tiling.block_m;
  pinned.block_n = tiling.block_n;
  pinned.parts = tiling.parts;
  // The largest tile has no register to spare for the addresses of a wider staging tile.
  if (is_largest(tiling) && pinned.staging_columns == 0) {
    pinned.staging_columns = tiling.box_columns();
  }
  std::vector<Estimate> estimates = estimate_overlap(gemm, pinned);
  std::erase_if(estimates,
                [&](const Estimate& offer) { return offer.config.parts != tiling.parts; });
  return estimates;
}

int64_t mean_rows(const Shape& shape) {
  return std::max<int64_t>(valid_rows(shape) / group_count(shape), 1);
}

// The ways in which the groups may turn out, each as one dense shape. If the counts are only a
// guess, a tile that just fills a wave at the guess would need a second wave for one row more. Each
// group is off by an amount of its own, so many groups come out closer to the guess than one.
std::vector<Shape> likely_shapes(const Gemm& gemm, const Tiling& tiling) {
  constexpr int kDraws = 8;
  constexpr int64_t kMostDrawnGroups = 16;
  constexpr double kError = 0.3;
  const Shape& shape = gemm.shape;
  const int64_t mean = mean_rows(shape);
  const int64_t across = group_count(shape) * ceil_div(shape.n, tiling.block_n);
  const Shape equal = {round_up(mean, kWarpgroupRows), across * tiling.block_n, shape.k};
  if (!gemm.options.has_guessed_counts || mean >= shape.m) return {equal};

  // A cluster of groups takes any two tiles, so it never has a spare row.
  int64_t down = ceil_div(equal.m, tiling.block_m);
  if (down > 1) down = round_up(down, 2);
  const int64_t drawn = std::min(group_count(shape), kMostDrawnGroups);
  std::vector<Shape> shapes;
  for (int draw = 0; draw < kDraws; ++draw) {
    int64_t tiles = 0;
    for (int64_t group = 0; group < drawn; ++group) {
      // Each group goes through the same errors, in an order of its own.
      const auto place = static_cast<double>((draw * (2 * group + 1) + group / 2) % kDraws);
      const double rows = static_cast<double>(mean) * (1 + kError * ((2 * place + 1) / kDraws - 1));
      tiles += ceil_div(std::min(static_cast<int64_t>(std::ceil(rows)), shape.m), tiling.block_m);
    }
    const int64_t columns = std::max<int64_t>(across * tiles / (drawn * down), 1);
    shapes.push_back(
        {down > 1 ? down * tiling.block_m : equal.m, columns * tiling.block_n, shape.k});
  }
  return shapes;
}

Plan plan_contiguous(Planner& device, const Gemm& gemm, KernelSource source) {
  return plan_main_loop(device, gemm, std::move(source), Layout::kContiguous);
}

}  // namespace

std::valarray<double> likely_microseconds(const Gemm& gemm, const Config& config) {
  const Tiling tiling = tiling_of(config);
  const std::vector<Shape> shapes = likely_shapes(gemm, tiling);
  std::valarray<double> times(shapes.size());
  std::ranges::transform(shapes, begin(times), [&](const Shape& dense) {
    return fastest(estimate_tiling(gemm, dense, tiling, config)).microseconds;
  });
  return times;
}

int64_t most_likely_rows(const Gemm& gemm) {
  const int64_t rows = mean_rows(gemm.shape);
  const bool may_be_more = gemm.options.has_guessed_counts && rows < gemm.shape.m;
  return may_be_more ? std::min(rows + rows / 4, gemm.shape.m) : rows;
}

std::vector<Estimate> estimate_grouped(const Gemm& gemm, const Config& pinned) {
  constexpr double kHopeless = 1.15;  // times the fastest estimate
  const Shape& shape = gemm.shape;
  const Shape one_group = {round_up(most_likely_rows(gemm), kWarpgroupRows), shape.n, shape.k};

  std::vector<Estimate> estimates;
  for (const Tiling& tiling : overlap_tilings(one_group, pinned)) {
    if (!suits_layout(shape, tiling.block_m)) {
      if (pinned.block_m == 0) continue;
      throw InputError(fmt::format("kBlockM is {}, but must divide the groups' alignment of {}",
                                   tiling.block_m, shape.alignment));
    }
    const bool has_whole_boxes = pinned.staging_columns % tiling.box_columns() == 0;
    if (!has_whole_boxes && tiling.parts != pinned.parts) continue;
    if (pinned.block_n == 0 && (spills_with_groups(gemm, tiling) || !has_whole_boxes)) continue;
    const Shape dense = likely_shapes(gemm, tiling).front();
    for (Estimate estimate : estimate_tiling(gemm, dense, tiling, pinned)) {
      estimate.microseconds = mean(likely_microseconds(gemm, estimate.config));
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
