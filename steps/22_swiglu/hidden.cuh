// The epilogue that makes the next GEMM's A. A part is 128 columns wide, and so is what shares a
// token scale: all values that a scale depends on are in the registers of four neighbouring lanes.
#pragma once

#include "steps/07_promotion/promotion.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/22_swiglu/silu.cuh"

// Step 20's scale, but without a division. That may call a subroutine, and ptxas lets no wgmma run
// across a call.
struct TokenScale {
  static constexpr float kMinAmax = 1e-4F;
  static constexpr float kE4m3Max = 448;

  float scale;
  float inverse;

  __device__ explicit TokenScale(float amax)
      : scale(fmaxf(amax, kMinAmax) * (1 / kE4m3Max)), inverse(reciprocal<2>(scale)) {}

  [[nodiscard]] __device__ uint16_t encode(float low, float high) const {
    return ptx::cvt_e4m3x2(low * inverse, high * inverse);
  }
};

// The layer between the two GEMMs: E4M3 [rows, kWidth], and its token scales.
template <int kWidth>
struct Hidden {
  uint8_t* values;
  float* scales;
  int rows;  // a multiple of 4, and the stride of the scales

  [[nodiscard]] __device__ uint8_t* at(int row, int column) const {
    return values + int64_t{row} * kWidth + column;
  }
  [[nodiscard]] __device__ float& scale_at(int row, int column) const {
    return scales[int64_t{column / kScaleBlock} * rows + row];
  }
};

template <int kWidth>
class Quantize {
 public:
  using Arguments = Hidden<kWidth>;
  // stmatrix moves no single bytes, so lanes store pairs. The padding spreads those over the banks.
  struct alignas(kChunkBytes) Staging {
    uint8_t rows[kWarpRows][kScaleBlock + kChunkBytes];
  };

  __device__ Quantize(Arguments hidden, Staging& staging, int warp)
      : hidden_(hidden), staging_(staging), first_row_(warp * kWarpRows) {}

  [[nodiscard]] __device__ bool has_rows(Job job) const { return job.rows > first_row_; }

  __device__ void take(float (&sum)[kScaleBlock / 2], Job job, int /*column*/) {
    const int lane = ptx::fresh_lane();
    const int row = job.row + first_row_;
    const int rows = min(job.rows - first_row_, hidden_.rows - row);
#pragma unroll
    for (int half = 0; half < 4; half += 2) {
      float amax = 0;
#pragma unroll
      for (int i = half; i < kScaleBlock / 2; i += 4) {
        amax = ptx::max_abs(ptx::max_abs(amax, sum[i]), sum[i + 1]);
      }
      amax = fmaxf(amax, ptx::shfl_xor(amax, 1));
      const TokenScale token(fmaxf(amax, ptx::shfl_xor(amax, 2)));

      const int y = accumulator_row(lane, half);
      if (lane % 4 == 0 && y < rows) hidden_.scale_at(row + y, job.column) = token.scale;
      uint8_t* const pairs = &staging_.rows[y][accumulator_column(lane, 0)];
#pragma unroll
      for (int i = half; i < kScaleBlock / 2; i += 4) {
        *reinterpret_cast<uint16_t*>(pairs + accumulator_column(0, i)) =
            token.encode(sum[i], sum[i + 1]);
      }
    }
    __syncwarp();
    store(row, job.column, rows, lane);
  }

  __device__ void finish() const {}

 private:
  // Eight lanes copy a row, because TMA could not stop where a group ends. No barrier need follow:
  // the next tile's shuffles wait for all lanes before the rows are overwritten.
  __device__ void store(int row, int column, int rows, int lane) const {
    constexpr int kRowLanes = kScaleBlock / kChunkBytes;
    const int x = lane % kRowLanes * kChunkBytes;
#pragma unroll
    for (int first = 0; first < kWarpRows; first += kWarpThreads / kRowLanes) {
      const int y = first + lane / kRowLanes;
      const uint4 chunk = *reinterpret_cast<const uint4*>(&staging_.rows[y][x]);
      if (y < rows) *reinterpret_cast<uint4*>(hidden_.at(row + y, column + x)) = chunk;
    }
  }

  Arguments hidden_;
  Staging& staging_;
  int first_row_;
};
