#include "steps/options/any_width.h"

#include "steps/14_grouped_contiguous/launch.h"
#include "steps/options/widths.h"

namespace stepgemm {
namespace {

// However the groups turn out, the kernel takes about the best of its widths.
std::valarray<double> best_microseconds(const Gemm& gemm, const Config& widest) {
  constexpr double kChoosing = 0.8;         // the block is set up only when the counts have arrived
  constexpr double kThreeConsumers = 1.04;  // their loops come out slower beside others than alone
  std::valarray<double> best = likely_microseconds(gemm, widest);
  for (int index = 1; index < kMostWidths; ++index) {
    const NthWidth width = {widest.block_m, widest.block_n, index};
    const bool is_wide_and_whole = width.block_n > kScaleBlock && width.parts == 1;
    const std::valarray<double> times =
        likely_microseconds(gemm, {.block_m = width.block_m,
                                   .block_n = width.block_n,
                                   .cluster_blocks = 1,
                                   .parts = is_wide_and_whole ? 1 : 0});
    best[times < best] = times[times < best];
  }
  return kChoosing + best * (widest.block_m > 2 * kWarpgroupRows ? kThreeConsumers : 1);
}

// In clusters it is no faster, and the widest tile spills.
std::vector<Estimate> estimate_any_width(const Gemm& gemm, const Config& pinned) {
  std::vector<Estimate> estimates;
  for (const Tiling& tile : kWidestTiles) {
    if (tile.block_m - kWarpgroupRows >= most_likely_rows(gemm)) continue;
    if (pinned.block_m != 0 && pinned.block_m != tile.block_m) continue;
    const Config pins = {.block_m = tile.block_m, .block_n = tile.block_n, .cluster_blocks = 1};
    const Config widest = fastest(estimate_grouped(gemm, pins)).config;
    estimates.push_back({widest, mean(best_microseconds(gemm, widest))});
  }
  return estimates;
}

}  // namespace

const Step kAnyWidth = {.name = "any_width",
                        .idea = "the GPU chooses the tile",
                        .layout = Layout::kMasked,
                        .plan = plan_in_layout,
                        .selector = estimate_any_width};

bool can_choose_width(const Gemm& gemm) {
  const GemmOptions& options = gemm.options;
  return options.has_guessed_counts && gemm.recipe == Recipe::kBlock && options.compile_n &&
         options.compile_k && !options.fp32_output && options.bias_bytes == 0;
}

bool is_worth_choosing(const Gemm& gemm, const Config& widest, const Config& fixed) {
  const std::valarray<double> any = best_microseconds(gemm, widest);
  const std::valarray<double> one = likely_microseconds(gemm, fixed);
  // The model understates what a further wave costs, so where one may come, nearly as fast will do.
  constexpr double kFurtherWave = 1.15;
  constexpr double kNearly = 1.04;
  if (one.max() > kFurtherWave * one.min() && mean(any) < kNearly * mean(one)) return true;
  return (one - any).max() > 0;
}

}  // namespace stepgemm
