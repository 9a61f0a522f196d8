// The tiles that a kernel can have, and a model of the time that each would take.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "steps/step.h"

namespace stepgemm {

constexpr int kWarpgroupRows = 64;

struct Tiling {
  int block_m = 0;
  int block_n = 0;
  int cluster_blocks = 1;

  // A tile wider than a scale block is multiplied in equal parts.
  [[nodiscard]] int wgmma_n() const;
  // The width of the boxes in which StagingTile stores a part.
  [[nodiscard]] int box_columns() const;
};

// The time for things that happen at once: the longest, and more if another is nearly as long.
double overlapped(std::initializer_list<double> times);

// The time to read A and B once, and to write D.
double memory_microseconds(const Shape& shape);

// The one value that the caller has pinned for the constant `name`, or else `all`.
std::vector<int> choices(const Constants& pinned, const std::string& name, std::vector<int> all);

// The tilings of these widths that fit an SM's registers.
std::vector<Tiling> tilings(const Shape& shape, const Constants& pinned,
                            const std::vector<int>& widths);

// As many stages as are of use, and as shared memory holds beside a staging tile of this width.
int most_stages(const Tiling& tiling, int staging_columns);

// The constants kBlockM, kBlockN and kStages, and the time.
Estimate estimate(const Shape& shape, int sm_count, const Tiling& tiling);

}  // namespace stepgemm
