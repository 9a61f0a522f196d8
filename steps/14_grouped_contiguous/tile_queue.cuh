// With groups, only global memory can say what a block's next tile is. The consumers must not wait
// for that, so one thread finds the tiles ahead of time, and hands them on through shared memory.
#pragma once

#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/options/extents.cuh"

struct GroupTile : Tile {
  int group;
  int rows;  // only so many of the tile's rows need a result
  // Where the tile of B begins, for this block and for the other one of its cluster.
  int b_row = 0;
  int peer_b_row = 0;
};

// A ring like that of the stages, with one writer. Every reader sees every tile. A position
// in it is a plain count of tiles, which spares the consumers a register for the parity.
struct TileQueue {
  static constexpr int kSlots = 4;
  static constexpr int kEnd = -1;  // in place of `rows`, after the block's last tile

  GroupTile tiles[kSlots];
  ptx::Mbarrier full[kSlots];
  ptx::Mbarrier empty[kSlots];

  __device__ void init(int reading_threads) {
    for (int slot = 0; slot < kSlots; ++slot) {
      ptx::mbarrier_init(full[slot], 1);
      ptx::mbarrier_init(empty[slot], reading_threads);
    }
  }

  __device__ void push(uint32_t position, GroupTile tile) {
    ptx::mbarrier_wait(empty[position % kSlots], parity(position) ^ 1);
    tiles[position % kSlots] = tile;
    ptx::mbarrier_arrive(full[position % kSlots]);
  }

  __device__ GroupTile read(uint32_t position) {
    ptx::mbarrier_wait(full[position % kSlots], parity(position));
    const GroupTile tile = tiles[position % kSlots];
    ptx::mbarrier_arrive(empty[position % kSlots]);
    return tile;
  }

  static __device__ int parity(uint32_t position) {
    return static_cast<int>(position / kSlots % 2);
  }
};

// Reads the queue in a whole kernel like step 13's, in the place of its TileScheduler.
class TileReader {
 public:
  __device__ explicit TileReader(TileQueue& queue) : queue_(queue) {}

  // False when the block has had its last tile.
  __device__ bool next(GroupTile& tile) {
    tile = queue_.read(position_++);
    return tile.rows != TileQueue::kEnd;
  }

 private:
  TileQueue& queue_;
  uint32_t position_ = 0;
};

// Fills the queue. `layout` numbers the tiles, and block b takes b, b + gridDim.x, and so on.
//
// The blocks of a cluster release each other's stages, so both must go round the ring equally
// often. They skip a turn only together: a block that has no rows still fetches its slice of B.
template <int kClusterBlocks, int kN, typename Layout>
__device__ void schedule(TileQueue& queue, Extent<kN> n, Layout layout, bool is_early = false) {
  static_assert(kClusterBlocks <= 2, "a block has one peer at most");
  const uint32_t rank = blockIdx.x % kClusterBlocks;
  uint32_t position = 0;
  if (!is_early) ptx::griddepcontrol_wait();  // the kernel before may be what routes the rows
  for (uint32_t number = blockIdx.x - rank; layout.has(number); number += gridDim.x) {
    const GroupTile first = layout.tile(number);
    const GroupTile second = kClusterBlocks == 1 ? first : layout.tile(number + 1);
    GroupTile tile = rank == 0 ? first : second;
    GroupTile peer = rank == 0 ? second : first;
    if (tile.rows == 0 && peer.rows == 0) continue;
    if (tile.rows == 0) tile = {{peer.row, peer.column}, peer.group, 0};
    if (peer.rows == 0) peer = tile;
    tile.b_row = tile.group * n + tile.column;
    tile.peer_b_row = peer.group * n + peer.column;
    queue.push(position++, tile);
  }
  queue.push(position, {{}, 0, TileQueue::kEnd});
}

// What the layouts with groups of rows have in common. `Tiles` numbers their tiles.
template <Tiling kTiling, typename Shape, template <int, int, int, int> typename Tiles>
struct Queued {
  static constexpr bool kHasPadding = true;
  using Queue = TileQueue;

  Shape shape;
  const int* group_table;
  int groups;
  uint32_t position = 0;

  __device__ void init(TileQueue& queue, int reading_threads) const { queue.init(reading_threads); }

  __device__ void look_ahead(TileQueue& queue) const {
    using Numbering = Tiles<Shape::kColumns, kTiling.block_m, kTiling.block_n, kTiling.band_tiles>;
    const Numbering tiles = {group_table, groups, shape.m, {shape.n}};
    schedule<kTiling.cluster_blocks>(queue, shape.n, tiles);
  }

  // False when the block has had its last job.
  __device__ bool next(TileQueue& queue, Job& job) {
    const GroupTile tile = queue.read(position++);
    job = {tile, tile.group, tile.rows, tile.b_row, tile.peer_b_row};
    job.k_blocks = shape.k_blocks();
    job.a_scales = {0, tile.row};
    return tile.rows != TileQueue::kEnd;
  }

  // Stores a warp's sums if `is_wanted`. A branch round the store would cost the consumers
  // registers, so it goes below D instead, where TMA drops it.
  static __device__ auto& store_if(bool is_wanted, auto& staging, const float* sum, auto d,
                                   Tile at) {
    constexpr int kNoRow = 0x7FFFFF00;
    auto& pinned = ptx::pin_address(staging);  // or its addresses would fill registers
    pinned.store(sum, d.map, is_wanted ? at.row : kNoRow, at.column);
    return pinned;
  }
};
