// The recipe of step 13: E4M3 with a scale for each 1x128 of A and each 128x128 of B.
#pragma once

#include "steps/10_unaligned_blocks/straddle.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/options/extents.cuh"

// The arithmetic, whoever fills the stages. Three consumers would spill if their loop were
// unrolled.
template <Tiling kTiling, int kConsumerUnroll = kTiling.block_m <= 2 * kWgmmaM ? kTiling.unroll : 1,
          typename ScalesOfRows = RowScales,
          typename ScalesOfColumns = ColumnScales<kTiling.block_n>>
struct BlockSums {
  static constexpr int kBlockK = kSwizzleBytes;
  static_assert(kBlockK == kScaleBlock, "a stage has one scale for each row");
  static constexpr int kParts = kTiling.parts;
  static constexpr int kWgmmaN = kTiling.block_n / kParts;

  using AScales = float[kTiling.block_m];
  using BScales = AlignedScales<kTiling.block_n>;

  float sum[kParts][kWgmmaN / 2] = {};

  __device__ void begin(auto& /*consumer*/) const {}

  __device__ void multiply(auto& consumer, Job job, Job previous, auto& epilogue) {
    consumer.wait();
    if (job.k_blocks == 1) return multiply_block<true, true>(consumer, job, previous, epilogue);
    multiply_block<true, false>(consumer, job, previous, epilogue);
#pragma unroll kConsumerUnroll
    for (int k_block = 1; k_block < job.k_blocks - 1; ++k_block) {
      multiply_block<false, false>(consumer, job, previous, epilogue);
    }
    multiply_block<false, true>(consumer, job, previous, epilogue);
  }

  // For a last part that no wgmma follows.
  __device__ void hand_over(Job job, auto& epilogue) {
    epilogue.take(sum[kParts - 1], job, (kParts - 1) * kWgmmaN);
    for (float& value : sum[kParts - 1]) value = 0;  // tells ptxas that these registers are free
  }

  // The first, a middle or the last K block of a job. Between one wgmma's end and the next one's
  // start a consumer does nothing but promote.
  template <bool kFirst, bool kLast>
  __device__ void multiply_block(auto& consumer, Job job, Job previous, auto& epilogue) {
    const int stage = consumer.read.stage;
    const ScalesOfRows row_scales(consumer.shared.a_scales[stage], consumer.thread);
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      const ScalesOfColumns column_scales = consumer.shared.b_scales[stage];
      float partial[kWgmmaN / 2];  // the first wgmma overwrites it
      ptx::wgmma_fence(partial);
#pragma unroll
      for (int k = 0; k < kBlockK; k += kWgmmaK) {
        ptx::wgmma_e4m3(partial, consumer.a(stage, k), consumer.b(stage, part * kWgmmaN, k), k > 0);
      }
      ptx::wgmma_commit_group();

      // The wgmmas write only `partial`, so a finished part of `sum` can leave meanwhile. The last
      // part has no later wgmma in its own job, and waits for one in the next.
      if (kLast && part > 0) epilogue.take(sum[part - 1], job, (part - 1) * kWgmmaN);
      if (part == kParts - 1) {
        if (kFirst && previous.rows > 0) epilogue.take(sum[part], previous, part * kWgmmaN);
        consumer.read.advance();
        if (!kLast) consumer.wait();
      }

      ptx::wgmma_wait_group<0>(partial);
#pragma unroll
      for (int i = 0; i < kWgmmaN / 2; ++i) {
        const float scale =
            row_scales.of_register(i) * column_scales.of_register(part * kWgmmaN / 2 + i);
        sum[part][i] = fmaf(scale, partial[i], kFirst ? 0 : sum[part][i]);
      }
      ptx::pin_registers(sum[part]);  // promote here: later, two partial sums would be alive
    }
    consumer.release(stage);
  }
};

// Column c of D belongs to row c of B. Step 22 has another order.
struct InOrder {
  static __device__ int stored_row(int column) { return column; }
};

template <Tiling kTiling, int kN,
          int kConsumerUnroll = kTiling.block_m <= 2 * kWgmmaM ? kTiling.unroll : 1,
          typename RowsOfB = InOrder>
struct BlockScales : BlockSums<kTiling, kConsumerUnroll> {
  using Sums = BlockSums<kTiling, kConsumerUnroll>;
  static constexpr int kBlockK = Sums::kBlockK;  // nvcc's host pass cannot name an inherited one
  using AScales = typename Sums::AScales;
  using BScales = typename Sums::BScales;
  // What TMA brings to a stage, and the threads that bring the rest.
  static constexpr int kStageBytes =
      (kTiling.block_m + kTiling.block_n) * Sums::kBlockK + sizeof(AScales);
  static constexpr int kHelpers = BScales::kRuns;

  const ptx::TensorMap& a_scales_map;
  const float* b_scales;
  Extent<kN> n;

  __device__ BlockScales(const ptx::TensorMap& a_scales_map, const float* b_scales, Extent<kN> n)
      : a_scales_map(a_scales_map), b_scales(b_scales), n(n) {}

  __device__ void prefetch() const { ptx::prefetch_tensormap(a_scales_map); }

  __device__ void load(AScales& a_scales, BScales& /*by_helpers*/, Job job, int k_block,
                       ptx::Mbarrier& full) const {
    ptx::tma_load(a_scales, a_scales_map, job.a_scales.column, job.a_scales.row + k_block, full);
  }

  // B's scales are too few for TMA, so a lane fetches each. An ordinary load stalls its warp on a
  // cache miss, which is why that is not the warp that starts the copies.
  __device__ void help(auto& shared, auto layout, int lane) const {
    constexpr int kUnroll = kTiling.unroll;
    RingPosition<kTiling.stages> write;
    for (Job job; layout.next(shared.queue, job);) {
      const int column = RowsOfB::stored_row(job.column + lane * BScales::kRun);
      // The groups' B lie one below the other, and so do their scales.
      const int row_length = layout.shape.k_blocks();
      const float* scales = b_scales + job.group * (int64_t{ceil_div(n, kScaleBlock)} * row_length);
      ptx::griddepcontrol_wait();
#pragma unroll kUnroll
      for (int k_block = 0; k_block < job.k_blocks; ++k_block) {
        const float scale =
            load_b_scale(scales, n, row_length, column, job.first_k_block + k_block);
        ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
        shared.b_scales[write.stage].of_run[lane] = scale;
        ptx::mbarrier_arrive(shared.full[write.stage]);
        write.advance();
      }
    }
  }
};
