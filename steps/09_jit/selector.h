// Picks the tile for a shape, from a model of the time that each tile would take.
#pragma once

#include <array>
#include <span>

#include "common/numerics/problem.h"

namespace stepgemm {

struct Tiling {
  int block_m = 0;
  int block_n = 0;
};

// For one, two and three consumer warpgroups.
constexpr std::array kHeights{64, 128, 192};

// As many stages as shared memory holds.
int most_stages(const Tiling& tiling);

// The tiling with the least estimated time among those that fit the registers.
// Throws InputError if none does.
Tiling select_tiling(const Shape& shape, int sm_count, std::span<const int> heights,
                     std::span<const int> widths);

}  // namespace stepgemm
