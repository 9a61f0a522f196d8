// The tiles that a kernel can have, and a model of the time that each would take.
#pragma once

#include <initializer_list>
#include <vector>

#include "steps/step.h"

namespace stepgemm {

constexpr int kWarpgroupRows = 64;

struct Tiling {
  int block_m = 0;
  int block_n = 0;
  int cluster_blocks = 1;
  int parts = 0;  // with 0, as many as make none wider than a scale block

  // A tile is multiplied in equal parts.
  [[nodiscard]] int wgmma_n() const;
  // How many tiles cover D.
  [[nodiscard]] int64_t tiles(const Shape& shape) const {
    return ceil_div(shape.m, block_m) * ceil_div(shape.n, block_n);
  }
  // The width of the boxes in which StagingTile stores a part.
  [[nodiscard]] int box_columns() const;
};

// The time for things that happen at once: the longest, and more if another is nearly as long.
double overlapped(std::initializer_list<double> times);

// The time that a block needs for one K block, while this share of the SMs is busy.
double k_block_microseconds(const Shape& shape, const Tiling& tiling, double busy);

// The time to read A and B once, and to write D.
double memory_microseconds(const Shape& shape);

// The one value that the caller has pinned, or else `all`.
std::vector<int> choices(int pinned, std::vector<int> all);

// A thread holds half a row of sums, half a row of one wgmma, and a few addresses and scales.
bool fits_registers(const Tiling& tiling);

// The tilings of these widths that fit an SM's registers.
std::vector<Tiling> tilings(const Shape& shape, const Config& pinned,
                            const std::vector<int>& widths);

// What TMA brings to a stage.
int stage_bytes(Recipe recipe, const Tiling& tiling);

// The stages that shared memory holds beside a staging tile of this width.
int fitting_stages(Recipe recipe, const Tiling& tiling, int staging_columns);

// As many of those as are of use.
int most_stages(Recipe recipe, const Tiling& tiling, int staging_columns);

// The tile, its stages, and the time.
Estimate estimate(const Gemm& gemm, const Tiling& tiling);

// Those of all tilings of these widths, in a kernel that finishes one tile before it begins
// another.
std::vector<Estimate> estimate_widths(const Gemm& gemm, const Config& pinned,
                                      const std::vector<int>& widths);

}  // namespace stepgemm
