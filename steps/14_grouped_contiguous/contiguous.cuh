// The contiguous layout: the rows of all groups lie in one A, and each row has its group's index.
#pragma once

#include "steps/11_rasterization/scheduler.cuh"
#include "steps/14_grouped_contiguous/tile_queue.cuh"

// Step 11's order of tiles, for any number that is asked for.
template <int kN, int kBlockM, int kBlockN, int kBandTiles>
struct BandOrder {
  static_assert(kBandTiles >= 1, "a band has a row of tiles");

  Extent<kN> n;

  [[nodiscard]] __device__ uint32_t across() const { return ceil_div(n, kBlockN); }
  [[nodiscard]] __device__ uint32_t count(int rows) const {
    return ceil_div(rows, kBlockM) * across();
  }

  // A ragged tile moves to the left, but never up: the rows there may be another group's.
  [[nodiscard]] __device__ Tile tile(uint32_t number, int rows) const {
    constexpr int kRun = ColumnScales<kBlockN>::kRun;
    const int last_column = max(ceil_div(n, kRun) * kRun - kBlockN, 0);
    const auto [row, column] =
        tile_in_bands<kBlockM, kBlockN, kBandTiles>(number, ceil_div(rows, kBlockM), across());
    return {row, min(column, last_column)};
  }
};

// A group begins where a tile does, and the padding after it has the index -1:
//
//     tiles    |       |       |       |       |
//     index     0 0 0 0 0 - - - 2 2 - - 3 3 3 3
//
// So the first row of a tile names its group, and the rows that need a result come first.
template <int kN, int kBlockM, int kBlockN, int kBandTiles>
struct ContiguousLayout {
  const int* row_groups;
  int groups;
  int m;
  BandOrder<kN, kBlockM, kBlockN, kBandTiles> order;

  [[nodiscard]] __device__ bool has(uint32_t number) const { return number < order.count(m); }

  // The rows are counted in whole warps: D's padding may be written.
  [[nodiscard]] __device__ GroupTile tile(uint32_t number) const {
    if (!has(number)) return {};
    GroupTile tile = {order.tile(number, m), 0, 0};
    tile.group = row_groups[tile.row];
#pragma unroll
    for (int row = 0; row < kBlockM; row += kWarpRows) {
      const int group = row_groups[min(tile.row + row, m - 1)];
      if (group == tile.group && tile.row + row < m) tile.rows += kWarpRows;
    }
    return tile.group >= 0 && tile.group < groups ? tile : GroupTile{};
  }
};

// The main loop's policy.
template <Tiling kTiling, typename Shape>
struct Contiguous : Queued<kTiling, Shape, ContiguousLayout> {
  // Stores a warp's sums, of which `rows` rows need a result. The others are only padding.
  static __device__ void store(auto& staging, const float* sum, auto d, Tile at, int rows) {
    Contiguous::store_if(rows > 0, staging, sum, d, at);
  }
};
