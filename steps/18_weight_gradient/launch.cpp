#include <algorithm>

#include "common/numerics/groups.h"
#include "steps/options/launch.h"

namespace stepgemm {
namespace {

constexpr int kBoxColumns = 32;

// A thread holds its sums, one wgmma's result, and a scale for each register of that result.
bool fits_with_scales(const Tiling& tiling) {
  constexpr int kTallest = 128;
  constexpr int kMostValues = 192;
  return tiling.block_m <= kTallest && tiling.block_n / 2 + tiling.wgmma_n() <= kMostValues;
}

int stages_beside(const Tiling& tiling, int staging_boxes) {
  constexpr int kSharedBytes = 227 * 1024;
  constexpr int kRowBytes = kScaleBlock + sizeof(float);  // a K block and its scale
  constexpr int kBarrierBytes = 16;
  constexpr int kEnough = 8;
  const int staging = tiling.block_m * staging_boxes * kBoxColumns * int{sizeof(float)};
  const int stage = (tiling.block_m + tiling.block_n) * kRowBytes + kBarrierBytes;
  return std::min((kSharedBytes - staging) / stage, kEnough);
}

// Groups of equal length have as many tiles as one group that is as wide as all.
Shape as_one_group(const Shape& shape) {
  if (shape.groups.empty()) return shape;
  const int64_t groups =
      std::max<int64_t>(std::ranges::count_if(shape.groups, [](int32_t k) { return k > 0; }), 1);
  return {shape.m, groups * shape.n, ceil_div(stored_k(shape), groups)};
}

// Step 9's model, with D's traffic: four bytes are read and written for each element.
double gradient_microseconds(const Shape& shape, int sm_count, const Tiling& tiling) {
  constexpr int kTimesBf16 = 2 * sizeof(float) / sizeof(uint16_t);
  // In a tile of two parts, ptxas moves some of the scales' work out from under the wgmmas.
  constexpr double kTwoParts = 1.1;
  const double slowness = tiling.wgmma_n() < tiling.block_n ? kTwoParts : 1;
  const double d_traffic = kTimesBf16 * memory_microseconds({shape.m, shape.n, 0});
  return overlapped({slowness * estimate(shape, sm_count, tiling).microseconds, d_traffic});
}

std::vector<Estimate> estimate_gradient(const Shape& given, int sm_count, const Constants& pinned) {
  constexpr int kStagingBoxes = 3;          // a fourth would cost the large tiles a stage
  constexpr int kUnrollWithoutExtents = 4;  // more would spill
  const Shape shape = as_one_group(given);
  std::vector<Estimate> estimates;
  for (Tiling tiling : tilings(shape, pinned, {32, 64, 96, 128, 192})) {
    if (!fits_with_scales(tiling)) continue;
    const int boxes = choices(pinned, "kStagingBoxes",
                              {std::clamp(tiling.block_n / kBoxColumns, 1, kStagingBoxes)})[0];
    // The boxes of one tile are spread over the whole of the next.
    const int64_t interval =
        std::max<int64_t>(k_blocks(shape) / ceil_div(tiling.block_n, kBoxColumns), 1);
    for (const int blocks : cluster_sizes(shape, sm_count, pinned, tiling)) {
      tiling.cluster_blocks = blocks;
      estimates.push_back({{{"kBlockM", tiling.block_m},
                            {"kBlockN", tiling.block_n},
                            {"kStages", stages_beside(tiling, boxes)},
                            {"kBandTiles", square_band_tiles(tiling.block_m)},
                            {"kClusterBlocks", blocks},
                            {"kStagingBoxes", boxes},
                            {"kSendInterval", interval}},
                           gradient_microseconds(shape, sm_count, tiling)});
      if (is_pinned(pinned, "kN", kArgument) && is_pinned(pinned, "kK", kArgument)) {
        estimates.back().constants["kUnroll"] = kUnrollWithoutExtents;
      }
    }
  }
  return estimates;
}

// B's scales lie as A's do: to TMA, a matrix with a row for each K block.
TensorMap b_scales_map(Device& device, const Gemm& gemm, const Kernel& kernel) {
  return device.tensor_map({.data = gemm.b_scales,
                            .element = Element::kFp32,
                            .rows = k_blocks(gemm.shape),
                            .columns = gemm.shape.n,
                            .row_stride = gemm.b_scales_stride(),
                            .box_rows = 1,
                            .box_columns = kernel.exported("kBlockN")});
}

// The map's type of element is also the type in which TMA adds. A box has no more rows than a
// group.
TensorMap sums_map(Device& device, const Gemm& gemm, const Kernel& kernel) {
  const int box_columns = kernel.exported("kBoxColumns");
  return device.tensor_map(
      {.data = gemm.d,
       .element = Element::kFp32,
       .rows = stored_rows(gemm.shape),
       .columns = gemm.shape.n,
       .row_stride = gemm.d_stride(),
       .box_rows = std::min(kernel.exported("kWarpRows"), int_extents(gemm.shape)[0]),
       .box_columns = box_columns,
       .swizzle_bytes = box_columns * element_bytes(Element::kFp32)});
}

Launch plan_gradient(Device& device, const Gemm& gemm, KernelSource source) {
  const Shape& shape = gemm.shape;
  pin_options(source, gemm);
  specialize(source, shape, device.sm_count(), estimate_gradient);
  source.exports.insert(source.exports.end(), {"kClusterBlocks", "kWarpRows", "kBoxColumns"});
  Launch launch = block_for_each_tile(device, shape, std::move(source));
  const Kernel& kernel = *launch.kernel;

  const int cluster_blocks = kernel.exported("kClusterBlocks");
  const int64_t stacks = group_count(shape) *
                         ceil_div(shape.m, int64_t{cluster_blocks} * kernel.exported("kBlockM")) *
                         ceil_div(shape.n, kernel.exported("kBlockN"));
  make_persistent(launch, device, cluster_blocks, stacks);
  launch.dependent = true;

  // To TMA, the groups are one long A and B.
  Gemm whole = gemm;
  whole.shape = {shape.m, shape.n, stored_k(shape)};
  launch.arguments =
      arguments(a_map(device, whole, kernel), b_map(device, whole, kernel, cluster_blocks),
                a_scales_map(device, whole, kernel), b_scales_map(device, whole, kernel),
                sums_map(device, gemm, kernel), extents(gemm),
                shape.groups.empty() ? nullptr : gemm.counts, static_cast<int>(group_count(shape)));
  return launch;
}

}  // namespace

extern const Step kStep18{.number = 18,
                          .name = "weight_gradient",
                          .idea = "a scale for every row, and sums added to D",
                          .recipe = Recipe::kGradient,
                          .accumulation = Accumulation::kPromoted,
                          .layout = Layout::kAlongK,
                          .plan = plan_gradient,
                          .selector = estimate_gradient,
                          .builds_on = 15};

}  // namespace stepgemm
