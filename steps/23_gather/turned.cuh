// The epilogue of narrow tiles. Their sums are transposed: a warp has 16 columns of every token.
// They are turned round in shared memory, and a warp then has all 128 columns of one token.
#pragma once

#include "steps/22_swiglu/hidden.cuh"

// `Output` stores a row, of which each lane has four values.
template <Tiling kTiling, typename Output>
class Turned {
  static constexpr int kWarps = kTiling.consumer_warps;
  static constexpr int kQuad = 4;
  static constexpr int kBarrier = 1;

 public:
  using Arguments = Output;
  // The padding keeps the stores, and then the loads, from sharing banks.
  struct alignas(kChunkBytes) Staging {
    float of_token[kTiling.block_m][kWarpRows + kQuad];
    float padding[kWarpRows];
  };

  __device__ Turned(Output output, Staging& staging, int warp)
      : output_(output), all_(&staging - warp), warp_(warp) {}

  [[nodiscard]] __device__ bool has_rows(Job /*job*/) const { return true; }

  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    const int lane = static_cast<int>(threadIdx.x % kWarpThreads);
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) {
      all_[warp_].of_token[accumulator_column(lane, i)][accumulator_row(lane, i)] = sum[i];
    }
    ptx::bar_sync(kBarrier, kWarps * kWarpThreads);
    const int x = lane * kQuad;
    for (int y = warp_; y < job.rows; y += kWarps) {
      const float* values = &all_[x / kWarpRows].of_token[y][x % kWarpRows];
      output_.store(*reinterpret_cast<const float4*>(values), job.row + y, job.column + column + x);
    }
    ptx::bar_sync(kBarrier, kWarps * kWarpThreads);  // before the next part overwrites this one
  }

  __device__ void finish() const {}

 private:
  Output output_;
  Staging* all_;
  int warp_;
};

// Gives the same bits as Quantize.
template <int kWidth>
struct QuantizeRow {
  Hidden<kWidth> hidden;

  __device__ void store(float4 values, int row, int column) const {
    float amax = ptx::max_abs(ptx::max_abs(0, values.x), values.y);
    amax = ptx::max_abs(ptx::max_abs(amax, values.z), values.w);
#pragma unroll
    for (int bit = 1; bit < kWarpThreads; bit *= 2) amax = fmaxf(amax, ptx::shfl_xor(amax, bit));
    const TokenScale token(amax);
    *reinterpret_cast<uint32_t*>(hidden.at(row, column)) =
        token.encode(values.x, values.y) | uint32_t{token.encode(values.z, values.w)} << 16;
    if (column % kScaleBlock == 0) hidden.scale_at(row, column) = token.scale;
  }
};
