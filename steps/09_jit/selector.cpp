#include "steps/09_jit/selector.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "steps/06_warp_specialization/registers.h"

namespace stepgemm {
namespace {

constexpr int kMostConsumers = 3;

// 1 for an N of up to 512, and soon 0 beyond it. Few tiles then share a row of A, so many of A's
// loads wait for DRAM.
double narrowness(const Shape& shape) {
  constexpr double kNarrow = 512;
  return std::pow(std::min(kNarrow / static_cast<double>(shape.n), 1.0), 2);
}

// The coefficients are fitted to `stepgemm tune` on an H100. Other cards scale most of them alike.
double microseconds(const Shape& shape, int sm_count, const Tiling& tiling) {
  constexpr double kLaunch = 1.65;    // start, first load and finish
  constexpr double kCluster = 0.026;  // what a cluster adds to that
  constexpr double kSpareRow = 1.04;  // of tiles, which a cluster computes for nothing
  constexpr double kStoreBoxRow = 6.6e-4;
  constexpr double kDrainOutput = 5.9e-5;  // the last tile's store overlaps nothing

  const auto [block_m, block_n, cluster, parts] = tiling;
  const int64_t tiles =
      ceil_div(shape.m, int64_t{block_m} * cluster) * cluster * ceil_div(shape.n, block_n);
  const auto waves = static_cast<double>(ceil_div(tiles, sm_count));
  const double busy = static_cast<double>(tiles) / (waves * sm_count);
  const bool has_spare_row = ceil_div(shape.m, block_m) % cluster != 0;
  const double k_block =
      k_block_microseconds(shape, tiling, busy) * (has_spare_row ? kSpareRow : 1);

  const double outputs = block_m * block_n;
  const double store = kStoreBoxRow * outputs / tiling.box_columns();
  const double work = waves * (static_cast<double>(k_blocks(shape)) * k_block + store);
  return kLaunch + kCluster * (cluster - 1) + overlapped({work, memory_microseconds(shape)}) +
         kDrainOutput * outputs;
}

}  // namespace

int Tiling::wgmma_n() const {
  return block_n / (parts != 0 ? parts : static_cast<int>(ceil_div(block_n, kScaleBlock)));
}

int Tiling::box_columns() const {
  constexpr int kWidestBox = 64;
  return std::gcd(wgmma_n(), kWidestBox);
}

double overlapped(std::initializer_list<double> times) {
  constexpr double kPower = 4;
  double sum = 0;
  for (const double time : times) sum += std::pow(time, kPower);
  return std::pow(sum, 1 / kPower);
}

double k_block_microseconds(const Shape& shape, const Tiling& tiling, double busy) {
  constexpr double kMultiplyOutput = 2.02e-5;  // for one element of the tile
  // Each wgmma reads its rows of A anew, which in a narrow one takes as long as so many columns.
  constexpr double kRereadColumns = 30;
  constexpr double kManyRuns = 1.09;  // the widths 144 and 176 have nine or more scales of B
  constexpr double kLoadRow = 1.24e-3;
  constexpr double kSharedLoad = 0.345;  // of B's loads, what a cluster of two saves
  constexpr double kFillRow = 3.5e-3;    // extra, if the row is outside A
  constexpr double kWaitForWgmma = 0.014;
  constexpr double kPromoteColumn = 1.68e-3;  // a consumer's wgmma and promotion, in turn
  constexpr double kPowerShare = 0.486;       // of an idle SM's speed, what goes to the busy ones
  // With a narrow N, a row of A costs so much more, and so does a K block in a cluster.
  constexpr double kNarrowRow = 0.38;
  constexpr double kNarrowCluster = 0.2;

  const auto [block_m, block_n, cluster, parts] = tiling;
  const double slowness = 1 - kPowerShare * (1 - busy);
  const double narrow = narrowness(shape);
  const double loaded_rows =
      block_m * (1 + kNarrowRow * narrow) + block_n * (cluster > 1 ? 1 - kSharedLoad : 1);
  const double reread =
      (1 + kRereadColumns / tiling.wgmma_n()) / (1 + kRereadColumns / kScaleBlock);
  const double runs = block_n > kScaleBlock && block_n % 32 != 0 ? kManyRuns : 1;
  const auto filled_rows = static_cast<double>(std::max<int64_t>(block_m - shape.m, 0));
  const double alone = overlapped({
      slowness * kMultiplyOutput * block_m * block_n * std::max(reread, 1.0) * runs,
      slowness * (kLoadRow * loaded_rows + kFillRow * filled_rows),
      kWaitForWgmma * block_n / tiling.wgmma_n() + kPromoteColumn * block_n,
  });
  return alone * (1 + kNarrowCluster * narrow * (cluster - 1));
}

double memory_microseconds(const Shape& shape) {
  constexpr double kBytesPerMicrosecond = 3.07e6;
  const auto operands = static_cast<double>((shape.m + shape.n) * shape.k);
  const auto outputs = static_cast<double>(shape.m * shape.n);
  return (operands + outputs * sizeof(uint16_t)) / kBytesPerMicrosecond;
}

std::vector<int> choices(int pinned, std::vector<int> all) {
  return pinned != 0 ? std::vector{pinned} : std::move(all);
}

bool fits_registers(const Tiling& tiling) {
  constexpr int kOtherRegisters = 16;
  const int available =
      (tiling.block_m <= 2 * kWarpgroupRows ? kTwoConsumers : kThreeConsumers).consumer;
  return tiling.block_m <= kMostConsumers * kWarpgroupRows &&
         (tiling.block_n + tiling.wgmma_n()) / 2 + kOtherRegisters <= available;
}

std::vector<Tiling> tilings(const Shape& shape, const Config& pinned,
                            const std::vector<int>& widths) {
  std::vector<int> heights;
  for (int consumers = 1; consumers <= kMostConsumers; ++consumers) {
    heights.push_back(consumers * kWarpgroupRows);
    if (heights.back() >= shape.m) break;  // a further warpgroup would have no row
  }
  std::vector<Tiling> fitting;
  for (const int block_m : choices(pinned.block_m, heights)) {
    for (const int block_n : choices(pinned.block_n, widths)) {
      if (fits_registers({block_m, block_n})) fitting.push_back({block_m, block_n});
    }
  }
  return fitting;
}

int stage_bytes(Recipe recipe, const Tiling& tiling) {
  constexpr int kRowBytes = 128;  // one K block, in any recipe
  const auto side = [](int rows, Scales scales) {
    constexpr int kTmaAlignment = 128;
    const int64_t scale_bytes = scales == Scales::kToken ? rows * int{sizeof(float)} : 0;
    return rows * kRowBytes + static_cast<int>(round_up(scale_bytes, kTmaAlignment));
  };
  const RecipeFacts& facts = facts_of(recipe);
  return side(tiling.block_m, facts.a_scales) + side(tiling.block_n, facts.b_scales);
}

int fitting_stages(Recipe recipe, const Tiling& tiling, int staging_columns) {
  constexpr int kSharedBytes = 227 * 1024;
  constexpr int kSmallPartsBytes = 48;  // a stage's barriers, and any block scales
  const int staging = tiling.block_m * staging_columns * output_element_bytes(recipe);
  return (kSharedBytes - staging) / (stage_bytes(recipe, tiling) + kSmallPartsBytes);
}

int most_stages(Recipe recipe, const Tiling& tiling, int staging_columns) {
  // Memory serves a long queue worse than a short one. Asking for 64 KiB of B at a time suffices.
  constexpr int kEnoughRows = 512;
  const int longest = has_scales(recipe) ? 12 : 16;
  const int enough = std::clamp(kEnoughRows * tiling.cluster_blocks / tiling.block_n, 6, longest);
  return std::min(fitting_stages(recipe, tiling, staging_columns), enough);
}

Estimate estimate(const Gemm& gemm, const Tiling& tiling) {
  return {{.block_m = tiling.block_m,
           .block_n = tiling.block_n,
           .stages = most_stages(gemm.recipe, tiling, tiling.wgmma_n())},
          microseconds(gemm.shape, gemm.sm_count, tiling)};
}

std::vector<Estimate> estimate_widths(const Gemm& gemm, const Config& pinned,
                                      const std::vector<int>& widths) {
  std::vector<Estimate> estimates;
  for (const Tiling& tiling : tilings(gemm.shape, pinned, widths)) {
    constexpr double kPause = 1.6;  // between two waves, while nothing is multiplied
    estimates.emplace_back(estimate(gemm, tiling)).microseconds +=
        kPause * static_cast<double>(ceil_div(tiling.tiles(gemm.shape), gemm.sm_count) - 1);
  }
  return estimates;
}

}  // namespace stepgemm
