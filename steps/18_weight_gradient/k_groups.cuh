// Hands a persistent block the tiles of groups that lie side by side along K.
#pragma once

#include "steps/11_rasterization/scheduler.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"

// A tile of one group's D, and the K blocks of A and B whose products it adds up.
struct GroupTile : Tile {
  int group;
  int first_k_block;
  int k_blocks;
};

// Numbers a group's tiles in bands, as TileScheduler does, and counts on from group to group. A
// tile that overhangs D stays where it is: if it overlapped its neighbour, both would add their
// sums.
template <int kBlockM, int kBlockN, int kBandTiles, int kStack>
class KGroupScheduler {
  static_assert(kBandTiles > 0 && kBandTiles % kStack == 0, "a band holds whole stacks of tiles");

 public:
  // Each group's K is clamped to between 0 and `k`. Without `group_ks`, it is `k`.
  __device__ KGroupScheduler(int m, int n, int k, const int* group_ks, int groups)
      : group_ks_(group_ks),
        groups_(groups),
        k_(k),
        tiles_down_(ceil_div(m, kStack * kBlockM) * kStack),
        tiles_across_(ceil_div(n, kBlockN)) {}

  // False when the block has had its last tile.
  __device__ bool next(GroupTile& tile) {
    while (number_ >= group_tiles()) {
      if (++group_ >= groups_) return false;
      number_ -= group_tiles();
      first_k_block_ += k_blocks_;
      const int k = group_ks_ == nullptr ? k_ : min(max(group_ks_[group_], 0), k_);
      k_blocks_ = ceil_div(k, kScaleBlock);
    }
    const auto [row, column] =
        tile_in_bands<kBlockM, kBlockN, kBandTiles>(number_, tiles_down_, tiles_across_);
    tile = {{row, column}, group_, first_k_block_, k_blocks_};
    number_ += gridDim.x;
    return true;
  }

 private:
  [[nodiscard]] __device__ uint32_t group_tiles() const {
    return k_blocks_ == 0 ? 0 : tiles_down_ * tiles_across_;
  }

  const int* group_ks_;
  int groups_;
  int k_;
  uint32_t tiles_down_;
  uint32_t tiles_across_;

  int group_ = -1;
  int first_k_block_ = 0;
  int k_blocks_ = 0;
  uint32_t number_ = blockIdx.x;  // counted from the group's first tile
};

// The main loop's policy. As in step 13, each thread works out its tiles for itself.
template <Tiling kTiling, typename Shape>
class KGroups {
 public:
  static constexpr bool kHasPadding = false;
  using Queue = Nothing;

  __device__ KGroups(Shape shape, const int* group_ks, int groups)
      : scheduler_(shape.m, shape.n, shape.k, group_ks, groups) {}

  __device__ void init(Queue& /*queue*/, int /*reading_threads*/) const {}
  __device__ void look_ahead(Queue& /*queue*/) const {}

  __device__ bool next(Queue& /*queue*/, Job& job) {
    // Every warp reads the groups' lengths, which the kernel before this one may have written.
    ptx::griddepcontrol_wait();
    GroupTile tile;
    if (!scheduler_.next(tile)) return false;
    job = {tile, tile.group, kTiling.block_m};
    job.b_row = job.peer_b_row = tile.column;
    job.first_k_block = tile.first_k_block;
    job.k_blocks = tile.k_blocks;
    job.a_scales = {tile.first_k_block, tile.row};
    return true;
  }

 private:
  KGroupScheduler<kTiling.block_m, kTiling.block_n, kTiling.band_tiles, kTiling.cluster_blocks>
      scheduler_;
};
