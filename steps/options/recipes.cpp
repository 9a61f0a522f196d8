#include "steps/options/recipes.h"

#include <algorithm>

#include "steps/14_grouped_contiguous/launch.h"
#include "steps/18_weight_gradient/launch.h"
#include "steps/21_stream_k/selector.h"

namespace stepgemm {
namespace {

// As in step 19, TMA loads only the rows that A has, so the model must not charge for the others.
Gemm without_filling(Gemm gemm) {
  gemm.shape.m = std::max<int64_t>(gemm.shape.m, kWarpgroupRows);
  return gemm;
}

// The K loop is that of block scales, and so is the model.
std::vector<Estimate> estimate_rows(const Gemm& gemm, const Config& pinned) {
  const Selector of_blocks = gemm.shape.groups.empty() ? estimate_overlap : estimate_grouped;
  return of_blocks(without_filling(gemm), pinned);
}

std::vector<Estimate> estimate_split_rows(const Gemm& gemm, const Config& pinned) {
  return estimate_split(without_filling(gemm), pinned);
}

// Step 19's tiles, with step 18's boxes in the place of their staging tile.
std::vector<Estimate> estimate_bf16_gradient(const Gemm& gemm, const Config& pinned) {
  constexpr int kStagingBoxes = 2;  // a third would cost the largest tile a stage
  const Gemm dense = {as_one_group(gemm.shape), Recipe::kBf16, gemm.sm_count, {}, gemm.options};
  std::vector<Estimate> estimates = find_step("bf16").selector(dense, pinned);
  std::erase_if(estimates,
                [](const Estimate& offer) { return offer.config.block_n % kSumBoxColumns != 0; });
  for (auto& [config, time] : estimates) {
    config.staging_columns = 0;
    config.staging_boxes = kStagingBoxes;
    config.stages = most_stages(gemm.recipe, tiling_of(config), kStagingBoxes * kSumBoxColumns);
  }
  return estimates;
}

}  // namespace

const Step kRowScales = {.name = "row_scales",
                         .idea = "one scale for each row",
                         .recipe = Recipe::kRow,
                         .plan = plan_in_layout,
                         .selector = estimate_rows};

const Step kRowScalesSplit = {.name = "row_scales_split",
                              .idea = "one scale for each row, and K shared out",
                              .recipe = Recipe::kRow,
                              .plan = plan_in_layout,
                              .selector = estimate_split_rows};

const Step kBf16Gradient = {.name = "bf16_gradient",
                            .idea = "sums of 16-bit products, added to D",
                            .recipe = Recipe::kBf16Gradient,
                            .plan = plan_in_layout,
                            .selector = estimate_bf16_gradient};

}  // namespace stepgemm
