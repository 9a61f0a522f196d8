// The contiguous layout, told by prefix sums: a table holds the row at which each group ends, and
// the next begins on the following multiple of the alignment.
//
//     tiles    |       |       |       |       |
//     rows      0 0 0 0 0 - - - 2 2 - - 3 3 3 3        ends: 5, 8, 10, 16
#pragma once

#include "steps/14_grouped_contiguous/contiguous.cuh"

// The rows of one group after another.
template <int kAlignment>
struct GroupRows {
  int start = 0;
  int end = 0;

  [[nodiscard]] __device__ int padded_end(int m) const {
    return end + min((kAlignment - end % kAlignment) % kAlignment, m - end);
  }

  // The host never saw the table, so the groups are kept in order, and within the `m` rows.
  __device__ void move_on(int next_end, int m) {
    start = padded_end(m);
    end = min(max(next_end, start), m);
  }
};

// As in the masked layout, only tiles that hold a row get a number.
template <int kAlignment>
struct Aligned {
  template <int kN, int kBlockM, int kBlockN, int kBandTiles>
  struct Numbering {
    static_assert(kAlignment % kBlockM == 0, "a group begins where a tile does");

    const int* ends;
    int groups;
    int m;
    BandOrder<kN, kBlockM, kBlockN, kBandTiles> order;
    int group = -1;
    GroupRows<kAlignment> rows = {};
    uint32_t first = 0;  // the number of the group's first tile

    // Moves on to the group of this tile. The numbers that are asked for never fall.
    __device__ bool has(uint32_t number) {
      while (number >= first + order.count(rows.end - rows.start)) {
        if (group + 1 == groups) return false;
        first += order.count(rows.end - rows.start);
        rows.move_on(ends[++group], m);
      }
      return true;
    }

    // The rows are counted in whole warps: D's padding may be written.
    __device__ GroupTile tile(uint32_t number) {
      if (!has(number)) return {};
      auto [row, column] = order.tile(number - first, rows.end - rows.start);
      row += rows.start;
      return {{row, column}, group, ceil_div(min(rows.end - row, kBlockM), kWarpRows) * kWarpRows};
    }
  };
};

// The main loop's policy.
template <Tiling kTiling, typename Shape, int kAlignment>
struct PrefixSums : Queued<kTiling, Shape, Aligned<kAlignment>::template Numbering> {
  static __device__ void store(auto& staging, const float* sum, auto d, Tile at, int rows) {
    PrefixSums::store_if(rows > 0, staging, sum, d, at);
  }
};
