// The way out for a warp's accumulator: registers, then shared memory, then D by TMA.
#pragma once

#include "steps/03_wgmma/layout.cuh"

// A warp's 16 rows of kColumns columns in BF16. They are cut into boxes, each as wide as a swizzle
// can be, because the eight rows that stmatrix writes at once would otherwise share their banks.
template <int kColumns, bool kIsFp16 = false>
struct StagingTile {
  static constexpr int kBf16Bytes = 2;
  static constexpr int kStmatrixColumns = 16;
  static_assert(kColumns % kStmatrixColumns == 0, "stmatrix_x4 stores 16 columns at a time");

  static constexpr int kBoxColumns = kColumns % 64 == 0 ? 64 : kColumns % 32 == 0 ? 32 : 16;
  static constexpr int kBoxes = kColumns / kBoxColumns;
  static constexpr int kRowBytes = kBoxColumns * kBf16Bytes;
  static constexpr int kBoxBytes = kWarpRows * kRowBytes;

  alignas(kSwizzleRows* kRowBytes) uint8_t boxes[kBoxes * kBoxBytes];

  // Starts storing a thread's kColumns / 2 sums at (row, column) of D. The whole warp calls it.
  __device__ void store(const float* sum, const ptx::TensorMap& d_map, int row, int column) {
    const int lane = static_cast<int>(threadIdx.x) % kWarpThreads;
    wait_until_free();
#pragma unroll
    for (int first = 0; first < kColumns; first += kStmatrixColumns) {
      // Lanes 0 to 15 point at the 16 rows of the left 8 columns, lanes 16 to 31 at the right 8.
      const int offset = lane % kWarpRows * kRowBytes + first % kBoxColumns * kBf16Bytes +
                         lane / kWarpRows * kChunkBytes;
      const float* values = &sum[first / 2];
      ptx::stmatrix_x4(&boxes[swizzle<kRowBytes>(offset)] + first / kBoxColumns * kBoxBytes,
                       pair(&values[0]), pair(&values[2]), pair(&values[4]), pair(&values[6]));
    }
    ptx::fence_proxy_async();
    __syncwarp();
    if (ptx::elect_one()) {
#pragma unroll
      for (int box = 0; box < kBoxes; ++box) {
        ptx::tma_store(d_map, column + box * kBoxColumns, row, &boxes[box * kBoxBytes]);
      }
      ptx::tma_store_commit_group();
    }
  }

  // Two sums, rounded, in one register. The course stores only BF16.
  static __device__ uint32_t pair(const float* sum) {
    return kIsFp16 ? ptx::cvt_f16x2(sum[0], sum[1]) : ptx::cvt_bf16x2(sum[0], sum[1]);
  }

  // Only the lane that started a store waits for it. stmatrix then makes the others wait for that.
  static __device__ void wait_until_free() { ptx::tma_store_wait_group_read<0>(); }
};
