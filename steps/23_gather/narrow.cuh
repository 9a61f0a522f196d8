// For an expert with few tokens. As in step 17, the weights take wgmma's 64-row slot, and the
// tokens take the slot that can be as narrow as 8. Each consumer has 64 weight rows of each part.
#pragma once

#include "steps/10_unaligned_blocks/straddle.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"

// A tile of up to 64 tokens is narrow.
constexpr int kMostNarrowRows = 64;

// A recipe that loads nothing itself. It adds the same products in the same order as BlockScales.
template <Tiling kTiling>
struct NarrowSlot {
  static_assert(kTiling.block_m % kSwizzleRows == 0, "the width of a wgmma is a multiple of 8");
  static_assert(kTiling.cluster_blocks == 1, "every consumer has a share of every job");
  static constexpr int kBlockK = kSwizzleBytes;
  static constexpr int kParts = kTiling.block_n / kScaleBlock;
  static constexpr int kRegisters = kTiling.block_m / 2;

  using AScales = float[kTiling.block_m];
  using BScales = ColumnScales<kTiling.block_n>;

  float sum[kParts][kRegisters] = {};

  __device__ void begin(auto& /*consumer*/) const {}

  __device__ void multiply(auto& consumer, Job job, Job previous, auto& epilogue) {
    hand_over(previous, epilogue);
    accumulate(consumer, job);
    if constexpr (kParts == 2) epilogue.take(sum[0], job, 0);
  }

  __device__ void hand_over(Job job, auto& epilogue) {
    if (job.rows > 0) epilogue.take(sum[kParts - 1], job, (kParts - 1) * kScaleBlock);
  }

  __device__ void accumulate(auto& consumer, Job job) {
#pragma unroll
    for (int i = 0; i < kParts * kRegisters; ++i) sum[i / kRegisters][i % kRegisters] = 0;
#pragma unroll 1
    for (int k_block = 0; k_block < job.k_blocks; ++k_block) {
      consumer.wait();
      multiply_block(consumer, consumer.read.stage);
      consumer.release(consumer.read.stage);
      consumer.read.advance();
    }
  }

  // The product is B x A^T, so the accumulator's columns are tokens, and take A's scales.
  __device__ void multiply_block(auto& consumer, int stage) {
    auto& shared = consumer.shared;
    float partial[kParts][kRegisters];  // the first wgmma overwrites it
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      ptx::wgmma_fence(partial[part]);
#pragma unroll
      for (int k = 0; k < kBlockK; k += kWgmmaK) {
        const uint64_t weights = consumer.b(stage, part * kScaleBlock + consumer.first_row(), k);
        const uint64_t tokens = shared.a[0].descriptor(stage * kTiling.block_m, k);
        ptx::wgmma_e4m3(partial[part], weights, tokens, k > 0);
      }
    }
    ptx::wgmma_commit_group();

    float of_token[kRegisters];
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) {
      of_token[i] = shared.a_scales[stage][accumulator_column(consumer.thread, i)];
    }
    const BScales of_part = shared.b_scales[stage];
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      ptx::wgmma_wait_group<0>(partial[part]);
#pragma unroll
      for (int i = 0; i < kRegisters; ++i) {
        sum[part][i] = fmaf(of_token[i] * of_part.of_run[part], partial[part][i], sum[part][i]);
      }
    }
  }
};
