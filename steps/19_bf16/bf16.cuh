// The recipe without scales: BF16 operands, whose sums can stay in the tensor cores.
#pragma once

#include "steps/19_bf16/no_scales.cuh"

// The wgmmas of one stage, for operands that have K as their fast index.
struct KMajor {
  static __device__ void multiply(auto& sum, auto& consumer, int stage, bool is_first) {
#pragma unroll
    for (int byte = 0; byte < kSwizzleBytes; byte += kWgmmaK) {
      ptx::wgmma_bf16(sum, consumer.a(stage, byte), consumer.b(stage, 0, byte),
                      !is_first || byte > 0);
    }
  }
};

// The epilogue takes the sums in rounds of kRoundColumns, and with kLateStore it gets the last of
// several under the next job's first wgmmas.
template <Tiling kTiling, int kLoadedRows, int kRoundColumns, bool kLateStore,
          typename Operands = KMajor>
struct Bf16 : NoScales<kTiling, kLoadedRows> {
  // A stage and a wgmma take as many bytes of K as in FP8, and so half as many values.
  static constexpr int kBlockK = kSwizzleBytes / sizeof(uint16_t);
  // There is no second sum to make room for, so one wgmma is as wide as the tile.
  static constexpr int kWgmmaN = kTiling.block_n;
  static constexpr bool kHasLateRound = kLateStore && kRoundColumns < kWgmmaN;
  static constexpr int kEarlyColumns = kWgmmaN - (kHasLateRound ? kRoundColumns : 0);
  static_assert(kWgmmaN % kRoundColumns == 0, "a tile is stored in whole rounds");

  float round[kRoundColumns / 2] = {};

  __device__ void multiply(auto& consumer, Job job, Job previous, auto& epilogue) {
    constexpr int kUnroll = kTiling.unroll;
    float sum[kWgmmaN / 2];  // the first wgmma overwrites it
    start_block(sum, consumer, true);
    if (previous.rows > 0) hand_over(previous, epilogue);
#pragma unroll kUnroll
    for (int k_block = 1; k_block < job.k_blocks; ++k_block) {
      // Nothing reads the sum, so this block's wgmmas queue up behind those of the block before.
      const int finished = consumer.read.stage;
      consumer.read.advance();
      start_block(sum, consumer, false);
      ptx::wgmma_wait_group<1>(sum);
      consumer.release(finished);
    }
    ptx::wgmma_wait_group<0>(sum);
    consumer.release(consumer.read.stage);
    consumer.read.advance();

    // A late round finds the staging tile busy, and waits in registers that promotion used to need.
#pragma unroll
    for (int column = 0; column < kWgmmaN; column += kRoundColumns) {
#pragma unroll
      for (int i = 0; i < kRoundColumns / 2; ++i) round[i] = sum[column / 2 + i];
      if (column < kEarlyColumns) epilogue.take(round, job, column);
    }
  }

  __device__ void hand_over(Job job, auto& epilogue) {
    if (kHasLateRound) epilogue.take(round, job, kEarlyColumns);
  }

  // A warpgroup starts to multiply its 64 rows of A by all of B, for one K block.
  static __device__ void start_block(float (&sum)[kWgmmaN / 2], auto& consumer, bool is_first) {
    const int stage = consumer.read.stage;
    consumer.wait();
    ptx::wgmma_fence(sum);
    Operands::multiply(sum, consumer, stage, is_first);
    ptx::wgmma_commit_group();
  }
};
