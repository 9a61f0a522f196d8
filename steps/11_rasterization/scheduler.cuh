// Hands a persistent block its tiles, in an order that lets L2 serve most loads.
#pragma once

#include "steps/10_unaligned_blocks/straddle.cuh"

// D is cut into bands of kBandTiles rows of tiles, and a band is numbered column by column:
//
//     0  3  6  9      The tiles in work at any moment have consecutive numbers. They form a patch,
//     1  4  7 10      which shares a few tiles of A and a few of B. Numbered row by row they would
//     2  5  8 11      form a strip, which needs one tile of A but all of B.
//    12 15 18 21
template <int kBlockM, int kBlockN, int kBandTiles>
__device__ Tile tile_in_bands(uint32_t number, uint32_t tiles_down, uint32_t tiles_across) {
  const uint32_t band = number / (kBandTiles * tiles_across);
  const uint32_t in_band = number % (kBandTiles * tiles_across);
  const uint32_t height = min(uint32_t{kBandTiles}, tiles_down - band * kBandTiles);
  return {static_cast<int>(band * kBandTiles + in_band % height) * kBlockM,
          static_cast<int>(in_band / height) * kBlockN};
}

// Block b takes tiles b, b + gridDim.x, and so on. Producer and consumers each walk this sequence
// with a scheduler of their own, so they agree without a word. Each kStack neighbouring blocks get
// tiles of the same columns, if need be from a spare row of tiles.
template <int kBlockM, int kBlockN, int kBandTiles, int kStack = 1>
class TileScheduler {
  static_assert(kBandTiles > 0 && kBandTiles % kStack == 0, "a band holds whole stacks of tiles");

 public:
  __device__ TileScheduler(int m, int n, uint32_t first = blockIdx.x)
      : tiles_down_(ceil_div(m, kStack * kBlockM) * kStack),
        tiles_across_(ceil_div(n, kBlockN)),
        number_(first),
        last_{last_start(m, kBlockM, kRowAlignment),
              last_start(n, kBlockN, ColumnScales<kBlockN>::kRun)} {}

  // False when the block has had its last tile.
  __device__ bool next(Tile& tile) {
    if (number_ >= tiles_down_ * tiles_across_) return false;
    tile = tile_in_bands<kBlockM, kBlockN, kBandTiles>(number_, tiles_down_, tiles_across_);
    tile = {min(tile.row, last_.row), min(tile.column, last_.column)};
    number_ += gridDim.x;
    return true;
  }

 private:
  // A box of A's scales must begin on a multiple of 16 bytes.
  static constexpr int kRowAlignment = kChunkBytes / sizeof(float);

  // TMA fills a row with zeros more slowly than it loads one. So a tile that would overhang D moves
  // back, and overlaps its neighbour instead. Both then store the same values.
  static __device__ int last_start(int extent, int tile_size, int alignment) {
    return max(ceil_div(extent, alignment) * alignment - tile_size, 0);
  }

  // Unsigned, because that makes a division cheaper.
  uint32_t tiles_down_;
  uint32_t tiles_across_;
  uint32_t number_;
  Tile last_;
};
