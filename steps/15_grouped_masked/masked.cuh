// The masked layout: each group has room for m rows, and a count says how many of them it holds.
#pragma once

#include "steps/08_tma_store/staging.cuh"
#include "steps/14_grouped_contiguous/contiguous.cuh"

// Only tiles that hold a row get a number, group after group. So the blocks share the work evenly,
// whatever the counts are:
//
//     counts, with tiles of 128 rows    200     0     70
//                                       0  2          4  5
//                                       1  3
template <int kN, int kBlockM, int kBlockN, int kBandTiles>
class MaskedLayout {
 public:
  // Without `counts`, every group is full.
  __device__ MaskedLayout(const int* counts, int groups, int m, Extent<kN> n)
      : counts_(counts), groups_(groups), m_(m), order_{n} {}

  // Moves on to the group of this tile. The numbers that are asked for never fall.
  __device__ bool has(uint32_t number) {
    while (number >= first_ + order_.count(rows_)) {
      if (group_ + 1 == groups_) return false;
      first_ += order_.count(rows_);
      ++group_;
      // The host never saw the count, so cannot check it. Without counts, the groups are a batch.
      rows_ = counts_ == nullptr ? m_ : min(max(counts_[group_], 0), m_);
    }
    return true;
  }

  __device__ GroupTile tile(uint32_t number) {
    if (!has(number)) return {};
    const auto [row, column] = order_.tile(number - first_, rows_);
    return {{group_ * m_ + row, column}, group_, min(rows_ - row, kBlockM)};
  }

 private:
  const int* counts_;
  int groups_;
  int m_;
  BandOrder<kN, kBlockM, kBlockN, kBandTiles> order_;
  int group_ = -1;
  int rows_ = 0;
  uint32_t first_ = 0;  // the number of the group's first tile
};

// TMA stops only at the edge of D. So a warp in which a group ends copies the first `rows` rows of
// its staging tile to (row, column) with ordinary stores. No barrier need follow: the next stmatrix
// waits for all lanes before it overwrites the tile.
template <typename Staging, typename Output>
__device__ void store_rows(const Staging& staging, Output d, int row, int column, int rows) {
  constexpr int kColumns = Staging::kBoxes * Staging::kBoxColumns;
  constexpr int kChunkColumns = kChunkBytes / Staging::kBf16Bytes;
  constexpr int kRowLanes = kWarpThreads / kWarpRows;  // together they write a 32-byte sector
  const int lane = ptx::fresh_lane();
  const int y = lane / kRowLanes;
#pragma unroll 1
  for (int x = lane % kRowLanes * kChunkColumns; y < rows && x < kColumns && column + x < d.n;
       x += kRowLanes * kChunkColumns) {
    const int in_box = y * Staging::kRowBytes + x % Staging::kBoxColumns * Staging::kBf16Bytes;
    const int offset =
        x / Staging::kBoxColumns * Staging::kBoxBytes + swizzle<Staging::kRowBytes>(in_box);
    *reinterpret_cast<Chunk*>(d.template at<uint16_t>(row + y, column) + x) =
        *reinterpret_cast<const Chunk*>(&staging.boxes[offset]);
  }
}

// The main loop's policy.
template <Tiling kTiling, typename Shape>
struct Masked : Queued<kTiling, Shape, MaskedLayout> {
  // Each group has its own matrix of scales, so that a box begins on 16 bytes for any m.
  __device__ bool next(TileQueue& queue, Job& job) {
    const bool has_job = Masked::Queued::next(queue, job);
    job.a_scales = {job.group * job.k_blocks, job.row - job.group * this->shape.m};
    return has_job;
  }

  // Stores exactly the first `rows` rows of a warp's sums.
  static __device__ void store(auto& staging, const float* sum, auto d, Tile at, int rows) {
    const auto& staged = Masked::store_if(rows >= kWarpRows, staging, sum, d, at);
    if (rows > 0 && rows < kWarpRows) store_rows(staged, d, at.row, at.column, rows);
  }
};
