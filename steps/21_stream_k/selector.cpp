#include "steps/21_stream_k/selector.h"

#include <fmt/format.h>

#include "steps/options/launch.h"

namespace stepgemm {
namespace {

// As SumOverCluster cuts the tile.
int slice_columns(const Tiling& tiling, int split) {
  constexpr int kNarrowest = 16;
  return static_cast<int>(round_up(ceil_div(tiling.block_n, split), kNarrowest));
}

bool ring_holds_inbox(const Tiling& tiling, int split, int stages) {
  constexpr int kRowBytes = 128;
  const int inbox = split * slice_columns(tiling, split) * tiling.block_m * int{sizeof(float)};
  return inbox <= stages * (tiling.block_m + tiling.block_n) * kRowBytes;
}

int64_t count_blocks(const Shape& shape, const Tiling& tiling, int split) {
  return ceil_div(shape.m, tiling.block_m) * ceil_div(shape.n, tiling.block_n) * split;
}

double split_microseconds(const Gemm& gemm, const Tiling& tiling, int split) {
  const Shape& shape = gemm.shape;
  const double waves = ceil_div(count_blocks(shape, tiling, split), gemm.sm_count);
  const double kb = overlapped({2.16e-5 * tiling.block_m * tiling.block_n, 1.34e-3 * (tiling.block_m + tiling.block_n), 0.053 + 1.2e-3 * tiling.block_n});
  return waves * (2.3 + 1e-4 * tiling.block_m * tiling.block_n * (split - 1) / split) + overlapped({waves * ceil_div(k_blocks(shape), split) * kb, memory_microseconds(shape)});
}

}  // namespace

std::vector<Estimate> estimate_split(const Gemm& gemm, const Config& pinned) {
  std::vector<Estimate> estimates;
  for (const Tiling& tiling : tilings(gemm.shape, pinned, all_widths())) {
    for (const int split : choices(pinned.split, {2, 3, 4, 6, 8})) {
      const bool is_crowded = count_blocks(gemm.shape, tiling, split) > gemm.sm_count;
      if (split > 2 && is_crowded && pinned.split == 0) continue;
      const int slice = slice_columns(tiling, split);
      const int staging = choices(pinned.staging_columns, {split > 1 ? slice : tiling.wgmma_n()})[0];
      Config config = {.block_m = tiling.block_m,
                       .block_n = tiling.block_n,
                       .split = split,
                       .staging_columns = staging,
                       .stages = most_stages(gemm.recipe, tiling, staging)};
      if (ring_holds_inbox(tiling, split, config.stages) &&
          make_room_for_options(config, gemm.options)) {
        estimates.push_back({config, split_microseconds(gemm, tiling, split)});
      }
    }
  }
  return estimates;
}

}  // namespace stepgemm
