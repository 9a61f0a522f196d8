// Hands a persistent block its tiles, in an order that lets L2 serve most loads.
#pragma once

#include "steps/02_shared_tiles/tile.cuh"

// D is cut into bands of kBandTiles rows of tiles, and a band is numbered column by column:
//
//     0  3  6  9      The tiles in work at any moment have consecutive numbers. They form a patch,
//     1  4  7 10      which shares a few tiles of A and a few of B. Numbered row by row they would
//     2  5  8 11      form a strip, which needs one tile of A but all of B.
//    12 15 18 21
//
// Block b takes tiles b, b + gridDim.x, and so on. Producer and consumers each walk this sequence
// with a scheduler of their own, so they agree without a word.
template <int kBlockM, int kBlockN, int kBandTiles>
class TileScheduler {
 public:
  __device__ TileScheduler(int tiles_down, int tiles_across)
      : tiles_down_(tiles_down), tiles_across_(tiles_across) {}

  // False when the block has had its last tile.
  __device__ bool next(Tile& tile) {
    if (number_ >= tiles_down_ * tiles_across_) return false;
    const uint32_t band = number_ / (kBandTiles * tiles_across_);
    const uint32_t in_band = number_ % (kBandTiles * tiles_across_);
    const uint32_t height = min(uint32_t{kBandTiles}, tiles_down_ - band * kBandTiles);
    tile.row = static_cast<int>(band * kBandTiles + in_band % height) * kBlockM;
    tile.column = static_cast<int>(in_band / height) * kBlockN;
    number_ += gridDim.x;
    return true;
  }

 private:
  // Unsigned, because that makes a division cheaper.
  uint32_t tiles_down_;
  uint32_t tiles_across_;
  uint32_t number_ = blockIdx.x;
};
