// For copies of this step's kernel from before it was built on the main loop. Nothing else uses it.
#pragma once

#include "steps/15_grouped_masked/masked.cuh"

enum LayoutNumber : uint8_t { kDense, kContiguous, kMasked };

// A single group, so a ragged tile may move up and overlap its neighbour, as in step 11.
template <int kN, int kBlockM, int kBlockN, int kBandTiles>
class DenseLayout {
 public:
  __device__ DenseLayout(int m, Extent<kN> n) : m_(m), order_{n} {}

  [[nodiscard]] __device__ bool has(uint32_t number) const { return number < order_.count(m_); }

  // The rows are counted in whole warps: TMA stops at the edge of D.
  [[nodiscard]] __device__ GroupTile tile(uint32_t number) const {
    if (!has(number)) return {};
    const auto [row, column] = order_.tile(number, m_);
    const int rows = min(ceil_div(m_, kWarpRows) * kWarpRows, kBlockM);
    return {{min(row, max(m_ - kBlockM, 0)), column}, 0, rows};
  }

 private:
  int m_;
  BandOrder<kN, kBlockM, kBlockN, kBandTiles> order_;
};

// `group_table` holds each row's group if they are contiguous, and each group's count if masked.
template <int kLayout, int kN, int kBlockM, int kBlockN, int kBandTiles>
__device__ auto make_layout(const int* group_table, int groups, int m, Extent<kN> n) {
  if constexpr (kLayout == kDense) {
    return DenseLayout<kN, kBlockM, kBlockN, kBandTiles>{m, n};
  } else if constexpr (kLayout == kContiguous) {
    return ContiguousLayout<kN, kBlockM, kBlockN, kBandTiles>{group_table, groups, m, {n}};
  } else {
    return MaskedLayout<kN, kBlockM, kBlockN, kBandTiles>{group_table, groups, m, n};
  }
}
