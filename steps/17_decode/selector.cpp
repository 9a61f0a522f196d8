#include "steps/17_decode/selector.h"

#include <algorithm>

#include "steps/09_jit/selector.h"

namespace stepgemm {
namespace {

constexpr int kBlockN = 64;

// A taller tile would leave the one consumer more promotion than the loads can hide.
std::vector<int> heights(int64_t m) {
  constexpr int kWgmmaStep = 8;
  std::vector<int> found;
  for (const int64_t tallest : {32, 64}) {
    const int64_t equal_share = ceil_div(m, ceil_div(m, tallest));
    const auto height = static_cast<int>(round_up(equal_share, kWgmmaStep));
    if (found.empty() || found.back() != height) found.push_back(height);
  }
  return found;
}

int64_t blocks_per_sm(const Shape& shape, int sm_count, int block_m, int split) {
  return ceil_div(Tiling{block_m, kBlockN}.tiles(shape) * split, sms_for_clusters(sm_count, split));
}

// An SM should have room for its blocks of this kernel and all of the next one's, or else for none
// of the next one's. With room for some, the rest pile up on the SMs that finish first.
int stages(int block_m, int split, int64_t blocks) {
  constexpr int kSmBytes = 228 * 1024;
  constexpr int kOverheadBytes = 2048;  // the system's share of a block, barriers and B's scales
  constexpr int kWarps = 4;
  constexpr int64_t kFewest = 3;
  constexpr int64_t kEnough = 8;
  const int warp_sums = block_m * kBlockN / kWarps * int{sizeof(float)};
  const int64_t inbox = split == 1 ? 0 : round_up(kWarps, split) * warp_sums;
  const auto fitting = [&](int64_t residents) {
    return (kSmBytes / residents - kOverheadBytes - inbox) /
           stage_bytes(Recipe::kBlock, {block_m, kBlockN});
  };
  const int64_t count = fitting(2 * blocks) >= kFewest ? fitting(2 * blocks) : fitting(blocks);
  return static_cast<int>(std::clamp(count, kFewest, kEnough));
}

// The coefficients are fitted to `stepgemm tune` on an H100.
double microseconds(const Shape& shape, int block_m, int split, double blocks) {
  constexpr double kLaunch = 1.4;  // start, first load and finish
  constexpr double kWaitForWgmma = 0.21;
  constexpr double kPromoteRow = 2.1e-3;  // the consumer's wgmma and promotion, in turn
  constexpr double kLoadRow = 1.35e-3;    // one K block of one row
  constexpr double kStoreRow = 9.2e-3;
  constexpr double kReduceRow = 3.3e-3;

  const double k_block =
      overlapped({kWaitForWgmma + kPromoteRow * block_m, blocks * kLoadRow * (block_m + kBlockN)});
  const double work = static_cast<double>(ceil_div(k_blocks(shape), split)) * k_block;
  const double finish = blocks * block_m * (kStoreRow + (split > 1 ? kReduceRow : 0));
  return kLaunch + overlapped({work, memory_microseconds(shape)}) + finish;
}

}  // namespace

int sms_for_clusters(int sm_count, int cluster_blocks) {
  constexpr int kLeftOverOneIn = 7;
  return cluster_blocks <= 2 ? sm_count : sm_count - sm_count / kLeftOverOneIn;
}

std::vector<Estimate> estimate_decode(const Gemm& gemm, const Config& pinned) {
  constexpr int kCrowded = 4;  // more blocks on an SM than this, and splitting cannot help
  const Shape& shape = gemm.shape;
  // Unless K is split, this step adds the same K blocks in the same order as step 13.
  const int only_split = gemm.options.batch_invariant ? 1 : pinned.split;
  std::vector<Estimate> estimates;
  for (const int block_m : choices(pinned.block_m, heights(shape.m))) {
    for (const int split : choices(only_split, {1, 2, 3, 4, 6, 8})) {
      const int64_t blocks = blocks_per_sm(shape, gemm.sm_count, block_m, split);
      if (split > 1 && blocks > kCrowded && pinned.split == 0) continue;
      estimates.push_back(
          {{.block_m = block_m, .split = split, .stages = stages(block_m, split, blocks)},
           microseconds(shape, block_m, split, static_cast<double>(blocks))});
    }
  }
  return estimates;
}

}  // namespace stepgemm
