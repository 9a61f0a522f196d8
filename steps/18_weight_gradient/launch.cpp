#include "steps/18_weight_gradient/launch.h"

#include <algorithm>

#include "common/numerics/groups.h"

namespace stepgemm {
namespace {

// A thread holds its sums, one wgmma's result, and a scale for each register of that result.
bool fits_with_scales(const Tiling& tiling) {
  constexpr int kTallest = 128;
  constexpr int kMostValues = 192;
  return tiling.block_m <= kTallest && tiling.block_n / 2 + tiling.wgmma_n() <= kMostValues;
}

// Step 9's model, with D's traffic: four bytes are read and written for each element.
double gradient_microseconds(const Gemm& gemm, const Tiling& tiling) {
  constexpr int kTimesBf16 = 2 * sizeof(float) / sizeof(uint16_t);
  // In a tile of two parts, ptxas moves some of the scales' work out from under the wgmmas.
  constexpr double kTwoParts = 1.1;
  const double slowness = tiling.wgmma_n() < tiling.block_n ? kTwoParts : 1;
  const double d_traffic = kTimesBf16 * memory_microseconds({gemm.shape.m, gemm.shape.n, 0});
  return overlapped({slowness * estimate(gemm, tiling).microseconds, d_traffic});
}

std::vector<Estimate> estimate_gradient(const Gemm& given, const Config& pinned) {
  constexpr int kStagingBoxes = 3;  // a fourth would cost the large tiles a stage
  constexpr int kEnoughStages = 8;
  constexpr int kUnrollWithoutExtents = 4;  // more would spill
  const Gemm gemm = {as_one_group(given.shape), given.recipe, given.sm_count};
  const bool has_extents = given.options.compile_n || given.options.compile_k;
  std::vector<Estimate> estimates;
  for (Tiling tiling : tilings(gemm.shape, pinned, {32, 64, 96, 128, 192})) {
    if (!fits_with_scales(tiling)) continue;
    const int boxes = choices(pinned.staging_boxes,
                              {std::clamp(tiling.block_n / kSumBoxColumns, 1, kStagingBoxes)})[0];
    const int stages = fitting_stages(gemm.recipe, tiling, boxes * kSumBoxColumns);
    // The boxes of one tile are spread over the whole of the next.
    const int64_t interval = k_blocks(gemm.shape) / ceil_div(tiling.block_n, kSumBoxColumns);
    for (const int blocks : cluster_sizes(gemm, pinned, tiling)) {
      tiling.cluster_blocks = blocks;
      estimates.push_back({{.block_m = tiling.block_m,
                            .block_n = tiling.block_n,
                            .cluster_blocks = blocks,
                            .staging_boxes = boxes,
                            .stages = std::min(stages, kEnoughStages),
                            .band_tiles = square_band_tiles(tiling.block_m),
                            .send_interval = std::max(static_cast<int>(interval), 1),
                            .unroll = has_extents ? 0 : kUnrollWithoutExtents},
                           gradient_microseconds(gemm, tiling)});
    }
  }
  return estimates;
}

}  // namespace

Shape as_one_group(const Shape& shape) {
  if (shape.groups.empty()) return shape;
  const int64_t groups =
      std::max<int64_t>(std::ranges::count_if(shape.groups, [](int32_t k) { return k > 0; }), 1);
  return {shape.m, groups * shape.n, ceil_div(stored_k(shape), groups)};
}

extern const Step kStep18{.number = 18,
                          .name = "weight_gradient",
                          .idea = "a scale for every row, and sums added to D",
                          .recipe = Recipe::kGradient,
                          .accumulation = Accumulation::kPromoted,
                          .layout = Layout::kAlongK,
                          .plan = plan_in_layout,
                          .selector = estimate_gradient,
                          .builds_on = 15};

}  // namespace stepgemm
