#include "steps/21_stream_k/selector.h"

#include "steps/13_overlap/launch.h"
#include "steps/17_decode/selector.h"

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
  return tiling.tiles(shape) * split;
}

// The coefficients are fitted to `stepgemm tune` on an H100.
double split_microseconds(const Gemm& gemm, const Tiling& tiling, int split) {
  constexpr double kLaunch = 1.68;         // start, first load and finish, in every wave
  constexpr double kSendOutput = 3.16e-4;  // to send one sum to another block, and add it there

  const Shape& shape = gemm.shape;
  const int64_t blocks = count_blocks(shape, tiling, split);
  const auto waves = static_cast<double>(ceil_div(blocks, sms_for_clusters(gemm.sm_count, split)));
  const double busy = static_cast<double>(blocks) / (waves * gemm.sm_count);
  const double work = waves * static_cast<double>(ceil_div(k_blocks(shape), split)) *
                      k_block_microseconds(shape, tiling, busy) * register_slowness(gemm, tiling);
  const double sending = kSendOutput * tiling.block_m * tiling.block_n * (split - 1) / split;
  return waves * (kLaunch + sending) + overlapped({work, memory_microseconds(shape)});
}

}  // namespace

std::vector<Estimate> estimate_split(const Gemm& gemm, const Config& pinned) {
  std::vector<Estimate> estimates;
  for (const Tiling& tiling : overlap_tilings(gemm.shape, pinned)) {
    // Where a larger split would pay, step 17 is faster still.
    for (const int split : choices(pinned.split, {2, 3, 4})) {
      const bool is_crowded = count_blocks(gemm.shape, tiling, split) > gemm.sm_count;
      if (split > 2 && is_crowded && pinned.split == 0) continue;
      const int stored = split > 1 ? slice_columns(tiling, split) : tiling.wgmma_n();
      const int staging = choices(pinned.staging_columns, {stored})[0];
      Config config = {.block_m = tiling.block_m,
                       .block_n = tiling.block_n,
                       .split = split,
                       .staging_columns = staging,
                       .parts = tiling.parts,
                       .stages = most_stages(gemm.recipe, tiling, staging)};
      if (ring_holds_inbox(tiling, split, config.stages) && make_room_for_options(config, gemm)) {
        estimates.push_back({config, split_microseconds(gemm, tiling, split)});
      }
    }
  }
  return estimates;
}

}  // namespace stepgemm
