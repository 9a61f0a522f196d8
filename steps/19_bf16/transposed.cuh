// 16-bit operands that have M or N as their fast index. Nothing is moved to transpose them: TMA
// loads them as they lie, and wgmma reads them across.
//
// Such a tile is a row of boxes, each 64 values wide and one K block tall. A box takes the place of
// 64 rows of the usual tile, so the ring, its barriers and their counts of bytes stay as they are.
//
//              rows 0 to 63   64 to 127
//     k =  0   [ 128 bytes ] [ 128 bytes ]    one wgmma reads 16 of these lines,
//     ...                                     from as many boxes as it is wide
//     k = 63   [ 128 bytes ] [ 128 bytes ]
#pragma once

#include "common/ptx/wgmma_16bit.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/options/extents.cuh"

constexpr int kBoxSide = kSwizzleBytes / sizeof(uint16_t);
constexpr int kBoxBytes = kBoxSide * kSwizzleBytes;

// Stands for the map of an operand, of which the main loop asks for kRows rows at a time. The
// groups' matrices [K, extent] lie one below the other.
template <int kRows, int kExtent, int kK, bool kHasGroups>
struct TransposedMap {
  static_assert(kRows % kBoxSide == 0, "a transposed tile, or a slice of one, is whole boxes");

  const ptx::TensorMap& map;
  Extent<kExtent> extent;
  Extent<kK> k_of_group;

  // The coordinates change places.
  __device__ void for_each_box(void* tile, int k, int row, const auto& load) const {
    const int group = kHasGroups ? row / extent : 0;
#pragma unroll
    for (int box = 0; box < kRows / kBoxSide; ++box) {
      load(static_cast<uint8_t*>(tile) + box * kBoxBytes, row - group * extent + box * kBoxSide,
           group * k_of_group + k);
    }
  }

  friend __device__ void prefetch_tensormap(const TransposedMap& operand) {
    ptx::prefetch_tensormap(operand.map);
  }
  friend __device__ void tma_load(void* tile, const TransposedMap& operand, int k, int row,
                                  ptx::Mbarrier& full) {
    operand.for_each_box(tile, k, row, [&](void* box, int x, int y) {
      ptx::tma_load(box, operand.map, x, y, full);
    });
  }
  friend __device__ void tma_load_multicast(void* tile, const TransposedMap& operand, int k,
                                            int row, ptx::Mbarrier& full, uint16_t ranks) {
    operand.for_each_box(tile, k, row, [&](void* box, int x, int y) {
      ptx::tma_load_multicast(box, operand.map, x, y, full, ranks);
    });
  }
};

// What the main loop gets for an operand: its map, or a TransposedMap of it.
template <bool kIsTransposed, int kRows, bool kHasGroups = false, int kExtent, int kK>
__device__ decltype(auto) operand_map(const ptx::TensorMap& map, Extent<kExtent> extent,
                                      Extent<kK> k) {
  if constexpr (kIsTransposed) {
    return TransposedMap<kRows, kExtent, kK, kHasGroups>{map, extent, k};
  } else {
    return map;
  }
}

// The wgmmas of one stage, in the place of KMajor.
template <bool kIsFp16, bool kTransposedA, bool kTransposedB>
struct AnyMajor {
  // The descriptor for wgmma number `step`, from the usual one of the tile's start. The stride
  // still leads to the next 8 lines. The leading offset, unused so far, leads to the next box.
  template <bool kIsTransposed>
  static __device__ uint64_t descriptor(uint64_t start, int step) {
    constexpr int kUnitBytes = 16;
    constexpr uint64_t kLeadingOffset = uint64_t{kBoxBytes / kUnitBytes} << 16;
    constexpr int kLines = kWgmmaK / sizeof(uint16_t);
    if (!kIsTransposed) return start + step * (kWgmmaK / kUnitBytes);
    return (start | kLeadingOffset) + step * (kLines * kSwizzleBytes / kUnitBytes);
  }

  static __device__ void multiply(auto& sum, auto& consumer, int stage, bool is_first) {
#pragma unroll
    for (int step = 0; step < kSwizzleBytes / kWgmmaK; ++step) {
      ptx::wgmma_16bit<kIsFp16, kTransposedA, kTransposedB>(
          sum, descriptor<kTransposedA>(consumer.a(stage, 0), step),
          descriptor<kTransposedB>(consumer.b(stage, 0, 0), step), !is_first || step > 0);
    }
  }
};
