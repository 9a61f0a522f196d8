// The layout of sorted routes. The sort has listed the tiles, so finding one is a single load, and
// an expert need not begin where a tile would.
#pragma once

#include "steps/15_grouped_masked/masked.cuh"
#include "steps/23_gather/row_tile.h"

template <int kN, int kBlockM, int kBlockN, int kBandTiles>
struct RoutedTiles {
  static_assert(kN % kBlockN == 0, "no tile is ragged on the side of the weights");
  static constexpr int kAcross = kN / kBlockN;

  const RowTile* table;

  [[nodiscard]] __device__ bool has(uint32_t number) const {
    return number / kAcross < static_cast<uint32_t>(table->rows);
  }

  [[nodiscard]] __device__ GroupTile tile(uint32_t number) const {
    if (!has(number)) return {};
    const Tile at = tile_in_bands<1, kBlockN, kBandTiles>(number, table->rows, kAcross);
    const RowTile rows = table[kFirstRowTile + at.row];
    return {{rows.row, at.column}, rows.expert, rows.rows};
  }
};

// The main loop's policy. It stores exactly a tile's rows, since the next may be another expert's.
template <Tiling kTiling, typename Shape>
struct Routed : Queued<kTiling, Shape, RoutedTiles> {
  static constexpr bool kHasPadding = !kTiling.is_swapped;
  using Tiles = RoutedTiles<Shape::kColumns, kTiling.block_m, kTiling.block_n, kTiling.band_tiles>;

  const RowTile* table;

  __device__ explicit Routed(const RowTile* table) : Routed::Queued{}, table(table) {}

  __device__ void look_ahead(TileQueue& queue) const {
    schedule<kTiling.cluster_blocks>(queue, this->shape.n, Tiles{table}, kTiling.loads_early);
  }

  static __device__ void store(auto& staging, const float* sum, auto d, Tile at, int rows) {
    Masked<kTiling, Shape>::store(staging, sum, d, at, rows);
  }
};
