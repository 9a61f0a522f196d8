// The recipe of a weight gradient: E4M3 with a scale for each 1x128 of A and of B.
#pragma once

#include "steps/07_promotion/promotion.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/18_weight_gradient/outbox.cuh"

template <Tiling kTiling>
struct TokenScales {
  static constexpr int kBlockK = kSwizzleBytes;
  static constexpr int kBlockN = kTiling.block_n;
  static_assert(kBlockK == kScaleBlock, "a stage has one scale for each row");
  static_assert(kTiling.block_m <= 2 * kWgmmaM, "three consumers have too few registers");
  static constexpr int kParts = ceil_div(kBlockN, kScaleBlock);
  static constexpr int kWgmmaN = kBlockN / kParts;
  static constexpr int kColumnGroup = 8;  // the accumulator's layout repeats after so many columns

  using AScales = float[kTiling.block_m];
  using BScales = FloatPair[kBlockN / 2];
  static constexpr int kStageBytes = (kTiling.block_m + kBlockN) * (kBlockK + sizeof(float));
  static constexpr int kHelpers = 0;

  const ptx::TensorMap& a_scales_map;
  const ptx::TensorMap& b_scales_map;
  float sum[kBlockN / 2] = {};

  __device__ void prefetch() const {
    ptx::prefetch_tensormap(a_scales_map);
    ptx::prefetch_tensormap(b_scales_map);
  }

  // B's scales are now as many as A's, and come in the same way.
  __device__ void load(AScales& a_scales, BScales& b_scales, Job job, int k_block,
                       ptx::Mbarrier& full) const {
    const int row = job.a_scales.row + k_block;
    ptx::tma_load(a_scales, a_scales_map, job.a_scales.column, row, full);
    ptx::tma_load(b_scales, b_scales_map, job.b_row, row, full);
  }

  __device__ void begin(auto& /*consumer*/) const {}

  // The epilogue takes all of the previous job's sums at once, and gets a turn in every K block.
  __device__ void multiply(auto& consumer, Job job, Job previous, auto& epilogue) {
    constexpr int kUnroll = kTiling.unroll;
    consumer.wait();
    multiply_block<true>(consumer, job.k_blocks == 1, [&] {
      hand_over(previous, epilogue);
      epilogue.in_first_k_block(job);
    });
#pragma unroll kUnroll
    for (int k_block = 1; k_block < job.k_blocks; ++k_block) {
      multiply_block<false>(consumer, k_block == job.k_blocks - 1,
                            [&] { epilogue.in_k_block(k_block); });
    }
    epilogue.catch_up();
  }

  __device__ void hand_over(Job job, auto& epilogue) { epilogue.take(sum, job, 0); }

  // Between one wgmma's end and the next one's start a consumer does nothing but promote. It calls
  // `meanwhile` under its first wgmma.
  template <bool kFirst>
  __device__ void multiply_block(auto& consumer, bool is_last, const auto& meanwhile) {
    const auto& shared = consumer.shared;
    const int stage = consumer.read.stage;
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      // Of every 8 columns a thread has two. Their scales are asked for first: later, the loads
      // would queue behind the wgmmas' own reads of shared memory.
      const RowScales a_scales(shared.a_scales[stage], consumer.thread);
      const FloatPair* b_scales =
          &shared.b_scales[stage][accumulator_column(consumer.thread, 0) / 2];
      FloatPair b_pairs[kWgmmaN / kColumnGroup];
#pragma unroll
      for (int i = 0; i < kWgmmaN / kColumnGroup; ++i) {
        b_pairs[i] = b_scales[part * kWgmmaN / 2 + i * (kColumnGroup / 2)];
      }
      float partial[kWgmmaN / 2];  // the first wgmma overwrites it
      ptx::wgmma_fence(partial);
#pragma unroll
      for (int k = 0; k < kBlockK; k += kWgmmaK) {
        ptx::wgmma_e4m3(partial, consumer.a(stage, k), consumer.b(stage, part * kWgmmaN, k), k > 0);
      }
      ptx::wgmma_commit_group();

      // Every register has its own scale. They are formed now, so that only FFMAs follow the wait.
      float scales[kWgmmaN / 2];
#pragma unroll
      for (int i = 0; i < kWgmmaN / 2; i += 2) {
        const FloatPair b_pair = b_pairs[accumulator_column(0, i) / kColumnGroup];
        scales[i] = a_scales.of_register(i) * b_pair.left;
        scales[i + 1] = a_scales.of_register(i) * b_pair.right;
      }
      ptx::pin_registers(scales);
      if (part == 0) meanwhile();
      if (part == kParts - 1) {
        consumer.read.advance();
        if (!is_last) consumer.wait();
      }

      ptx::wgmma_wait_group<0>(partial);
#pragma unroll
      for (int i = 0; i < kWgmmaN / 2; ++i) {
        float& total = sum[part * kWgmmaN / 2 + i];
        total = fmaf(scales[i], partial[i], kFirst ? 0 : total);
      }
      ptx::pin_registers(sum);  // promote here: later, two partial sums would be alive
    }
    consumer.release(stage);
  }
};
