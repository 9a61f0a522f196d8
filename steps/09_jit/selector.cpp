#include "steps/09_jit/selector.h"

#include <algorithm>
#include <optional>

#include "common/errors.h"

namespace stepgemm {
namespace {

constexpr int kBlockK = 128;
constexpr int kWarpgroupRows = 64;

int wgmma_width(const Tiling& tiling) {
  return tiling.block_n / static_cast<int>(ceil_div(tiling.block_n, kScaleBlock));
}

// A thread holds half a row of sums, half a row of one wgmma, and a few addresses and scales.
bool fits_registers(const Tiling& tiling) {
  constexpr int kOtherRegisters = 16;
  const int available = tiling.block_m <= 2 * kWarpgroupRows ? 232 : 160;
  return tiling.block_m > 0 && tiling.block_m <= kHeights.back() && tiling.block_n > 0 &&
         (tiling.block_n + wgmma_width(tiling)) / 2 + kOtherRegisters <= available;
}

double estimated_cycles(const Shape& shape, int sm_count, const Tiling& tiling) {
  constexpr double kProductsPerCycle = 4096;
  constexpr double kLoadedBytesPerCycle = 48;
  const auto [block_m, block_n] = tiling;
  const double multiply = block_m * block_n * kBlockK / kProductsPerCycle;
  const double load = (block_m + block_n) * kBlockK / kLoadedBytesPerCycle;
  const int64_t tiles = ceil_div(shape.m, block_m) * ceil_div(shape.n, block_n);
  return static_cast<double>(ceil_div(tiles, sm_count)) * (std::max(multiply, load) + 100);
}

}  // namespace

int most_stages(const Tiling& tiling) {
  constexpr int kSharedBytes = 227 * 1024;
  constexpr int kSmallPartsBytes = 1024;  // the barriers, and B's scales
  constexpr int kEnoughStages = 12;
  const int staging = tiling.block_m * wgmma_width(tiling) * int{sizeof(uint16_t)};
  const int stage =
      (tiling.block_m + tiling.block_n) * kBlockK + tiling.block_m * int{sizeof(float)};
  return std::min((kSharedBytes - kSmallPartsBytes - staging) / stage, kEnoughStages);
}

Tiling select_tiling(const Shape& shape, int sm_count, std::span<const int> heights,
                     std::span<const int> widths) {
  const auto cycles = [&](const Tiling& tiling) {
    return estimated_cycles(shape, sm_count, tiling);
  };
  std::optional<Tiling> best;
  for (const int block_m : heights) {
    for (const int block_n : widths) {
      const Tiling tiling{block_m, block_n};
      if (fits_registers(tiling) && (!best || cycles(tiling) < cycles(*best))) best = tiling;
    }
  }
  if (!best) throw InputError("no tile with this kBlockM and kBlockN fits an SM's registers");
  return *best;
}

}  // namespace stepgemm
