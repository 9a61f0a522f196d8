// What the library may ask of D: a row stride, a bias, and FP32 or FP16. The course asks for none
// of them, and then only `map` is left of all this.
#pragma once

#include "steps/03_wgmma/layout.cuh"
#include "steps/options/extents.cuh"

// What a launch tells its kernel about D, besides the tensor map.
struct Destination {
  void* values;
  const void* bias;  // N values for each group
  int rows;          // of all groups together
  int row_stride;    // in elements
};

// D as threads store it. An element has 4 bytes in FP32, and an absent bias has 0. One of 2 bytes
// is BF16, unless kIsFp16.
template <int kN, int kOutputBytes, int kBiasBytes, bool kIsFp16 = false>
struct PlainOutput : Destination {
  Extent<kN> n;

  static __device__ bool is_fp32() { return kOutputBytes == sizeof(float); }
  static __device__ bool has_bias() { return kBiasBytes != 0; }

  template <typename Element>
  [[nodiscard]] __device__ Element* at(int row, int column) const {
    return static_cast<Element*>(values) + int64_t{row} * row_stride + column;
  }

  __device__ void store(int row, int column, float value) const {
    if (is_fp32()) {
      *at<float>(row, column) = value;
    } else if (kIsFp16) {
      *at<uint16_t>(row, column) = static_cast<uint16_t>(ptx::cvt_f16x2(value, 0));
    } else {
      *at<uint16_t>(row, column) = ptx::cvt_bf16(value);
    }
  }

  // The bias of a column and of the next, if they lie inside D. The first is even.
  [[nodiscard]] __device__ float2 bias_pair(const uint8_t* first, bool inside) const {
    if (kBiasBytes == sizeof(float)) return ptx::ld_global_if<float2>(inside, first);
    constexpr int kBf16Bits = 16;  // they are the upper half of a float
    const auto pair = ptx::ld_global_if<uint32_t>(inside, first);
    if (kIsFp16) return {ptx::cvt_f32_f16(pair), ptx::cvt_f32_f16(pair >> kBf16Bits)};
    return {__uint_as_float(pair << kBf16Bits), __uint_as_float(pair >> kBf16Bits << kBf16Bits)};
  }

  [[nodiscard]] __device__ const uint8_t* bias_at(int group, int column) const {
    return static_cast<const uint8_t*>(bias) + (int64_t{group} * n + column) * kBiasBytes;
  }

  [[nodiscard]] __device__ float with_bias(float sum, int column) const {
    if (!has_bias()) return sum;
    const float2 pair = bias_pair(bias_at(0, column & ~1), column < n);
    return sum + (column % 2 == 0 ? pair.x : pair.y);
  }
};

// D as TMA stores it, and as threads do. The whole warp calls each function, with the sums of its
// 16 rows and of kColumns columns from `column` on.
template <int kN, int kOutputBytes, int kBiasBytes, bool kIsFp16 = false>
struct TileOutput : PlainOutput<kN, kOutputBytes, kBiasBytes, kIsFp16> {
  const ptx::TensorMap& map;  // of no use if D is FP32

  // The kernel before may have written the bias. A consumer comes here only behind a barrier of the
  // producers, who have waited for that kernel.
  template <int kColumns>
  __device__ void add_bias(float* sum, int column, int group = 0) const {
    if (!this->has_bias()) return;
    const int first = column + accumulator_column(lane(), 0);
    const uint8_t* values = this->bias_at(group, first);
#pragma unroll
    for (int i = 0; i < kColumns / 2; i += 4) {
      const int x = accumulator_column(0, i);
      const float2 pair = this->bias_pair(values + x * kBiasBytes, x < this->n - column);
      for (int j = 0; j < 4; ++j) sum[i + j] += j % 2 == 0 ? pair.x : pair.y;
    }
  }

  // Four lanes' pairs fill a sector of 32 bytes, so FP32 can do without a staging tile.
  template <int kColumns>
  __device__ void store_fp32(const float* sum, int row, int column, int rows = kWarpRows) const {
    const int lane = ptx::fresh_lane();  // or the widest tiles would spill
#pragma unroll
    for (int half = 0; half < 4; half += 2) {
      const int y = accumulator_row(lane, half);
      const int inside = y < min(rows, this->rows - row) ? this->n - column : 0;
      float* first = this->template at<float>(row + y, column + accumulator_column(lane, 0));
#pragma unroll
      for (int i = half; i < kColumns / 2; i += 4) {
        const int x = accumulator_column(0, i);
        ptx::st_global_if(x < inside, first + x, sum[i], sum[i + 1]);
      }
    }
  }

  static __device__ int lane() { return static_cast<int>(threadIdx.x) % kWarpThreads; }
};
