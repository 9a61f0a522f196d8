// What wgmma expects of a tile in shared memory, and where it leaves the result.
#pragma once

#include "steps/02_shared_tiles/tile.cuh"

// One wgmma multiplies 64 rows of A by up to 256 rows of B, over 32 of K.
constexpr int kWgmmaM = 64;
constexpr int kWgmmaK = 32;

constexpr int kSwizzleBytes = 128;  // one row of a tile, and once across all 32 banks
constexpr int kSwizzleRows = 8;     // the pattern repeats after this many rows
constexpr int kPatternBytes = kSwizzleRows * kSwizzleBytes;

// Where the byte at `offset` of a tile with rows of kRowBytes (32, 64 or 128) is really kept.
// With rows of 128 bytes, 16-byte chunk c of row r moves to chunk c ^ (r % 8). The eight chunks of
// a column then lie in eight different groups of banks, and can be read in one cycle.
template <int kRowBytes = kSwizzleBytes>
__host__ __device__ constexpr int swizzle(int offset) {
  return offset ^ (offset / kSwizzleBytes % (kRowBytes / kChunkBytes) * kChunkBytes);
}

// kRows rows of 128 FP8 values, swizzled. The hardware swizzles the address, not the offset in the
// tile. The two agree only if the tile starts where the pattern does: on a multiple of 1024 bytes.
template <int kRows>
struct alignas(kPatternBytes) OperandTile {
  uint8_t bytes[kRows * kSwizzleBytes];

  // The 64-bit descriptor by which a wgmma finds its operand: from `row` on, 32 of K from `k` on.
  // The start is given as if there were no swizzle; the hardware adds row offsets, then swizzles.
  [[nodiscard]] __device__ uint64_t descriptor(int row, int k) const {
    constexpr int kUnitBytes = 16;              // of the address and the stride
    constexpr uint32_t kAddressMask = 0x3FFFF;  // higher bits hold the block's rank in its cluster
    constexpr uint64_t kStride = uint64_t{kPatternBytes / kUnitBytes} << 32;  // to the next 8 rows
    constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
    const uint32_t tile = (ptx::shared_address(bytes) & kAddressMask) / kUnitBytes;
    return kSwizzle128 | kStride | (tile + row * (kSwizzleBytes / kUnitBytes) + k / kUnitBytes);
  }
};

// The result of a wgmma is spread over its warpgroup. Each warp holds 16 rows. Of every 8 columns,
// a thread holds four values in a row of registers: two neighbours, and the two 8 rows below them.
constexpr int kWarpRows = kWgmmaM / kWarpgroupWarps;

// The row and column of register i of this thread. Rows count on through the block's warpgroups.
__device__ inline int accumulator_row(int thread, int i) {
  return thread / kWarpThreads * kWarpRows + thread % kWarpThreads / 4 + i / 2 % 2 * 8;
}
__device__ inline int accumulator_column(int thread, int i) {
  return i / 4 * 8 + thread % 4 * 2 + i % 2;
}
