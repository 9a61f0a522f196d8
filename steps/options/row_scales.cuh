// E4M3 with one scale for each row of A and of B, or for a whole matrix. Such scales are the same
// for all of K, so the recipe only promotes, and an epilogue applies them once.
#pragma once

#include "steps/14_grouped_contiguous/block_scales.cuh"
#include "steps/19_bf16/no_scales.cuh"

// In the place of a K block's scales. The compiler turns the promotion's FFMA into an FADD.
struct Ones {
  Ones() = default;
  __device__ Ones(Ones /*of_stage*/, int /*thread*/) {}

  [[nodiscard]] __device__ float of_register(int /*i*/) const { return 1; }
};

// The K loop of block scales, over the stages of NoScales.
template <Tiling kTiling, int kLoadedRows, int kConsumerUnroll>
struct Promoted : BlockSums<kTiling, kConsumerUnroll, Ones, Ones>, NoScales<kTiling, kLoadedRows> {
  using Stage = NoScales<kTiling, kLoadedRows>;
  using AScales = Ones;
  using BScales = Ones;
  using Stage::begin;
};

// The scales of one operand. kEachRow is false if a group's rows share one.
template <int kRows, bool kEachRow>
struct OperandScales {
  static constexpr bool kIsShared = !kEachRow;

  const float* values;
  int group_stride;
  Extent<kRows> rows;

  // That of row `first + offset`, or 0 for a row past the last.
  [[nodiscard]] __device__ float at(int group, int first, int offset) const {
    const float* of_group = values + int64_t{group} * group_stride;
    if (kIsShared) return *of_group;
    return __uint_as_float(
        ptx::ld_global_if<uint32_t>(offset < rows - first, of_group + first + offset));
  }
};

// Scales the sums, and passes them on. As with the bias, the kernel that may have written the
// scales has ended by then.
template <typename Next, typename AScales, typename BScales>
class WithRowScales : public Next {
 public:
  struct Arguments : Next::Arguments {
    AScales a_scales;
    BScales b_scales;
  };

  __device__ WithRowScales(Arguments arguments, typename Next::Staging& staging, int warp)
      : Next(arguments, staging, warp),
        a_scales_(arguments.a_scales),
        b_scales_(arguments.b_scales),
        row_(warp * kWarpRows) {}

  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    const int lane = ptx::fresh_lane();
    const int row = job.a_scales.column + row_ + accumulator_row(lane, 0);
    const float upper = a_scales_.at(job.group, row, 0);
    const float lower = a_scales_.at(job.group, row, accumulator_row(0, 2));
    // A thread needs a quarter of the columns' scales, and has no registers for so many loads. So
    // each lane loads one in 32, and the others ask it.
    float of_lane[ceil_div(2 * kRegisters, kWarpThreads)];
#pragma unroll
    for (int x = 0; x < 2 * kRegisters; x += kWarpThreads) {
      of_lane[x / kWarpThreads] = b_scales_.at(job.group, job.column + column + lane, x);
    }
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) {
      if (accumulator_row(0, i) != 0) continue;  // it is two registers after the one above it
      const float own = of_lane[accumulator_column(0, i) / kWarpThreads];
      const float scale =
          BScales::kIsShared ? own : ptx::shfl_idx(own, accumulator_column(lane, i));
      sum[i] = sum[i] * scale * upper;
      sum[i + 2] = sum[i + 2] * scale * lower;
    }
    Next::take(sum, job, column);
  }

 private:
  AScales a_scales_;
  BScales b_scales_;
  int row_;
};
