// Loads A's rows from wherever they lie. TMA copies only boxes, so two spare warps of the producer
// do it with cp.async, and bring all scales too. TMA is left with the weights.
#pragma once

#include "steps/14_grouped_contiguous/block_scales.cuh"

// Stands for the map of A, of which the loop then loads nothing.
struct NoMap {
  friend __device__ void prefetch_tensormap(NoMap /*a*/) {}
  friend __device__ void tma_load(void* /*tile*/, NoMap /*a*/, int /*k*/, int /*row*/,
                                  ptx::Mbarrier& /*full*/) {}
};

// The A of the first GEMM: row r is the token sources[r], and a token's scales lie side by side.
template <int kK>
struct Tokens {
  const uint8_t* values;
  const float* scales;
  const int* sources;

  [[nodiscard]] __device__ int source(int row) const { return sources[row]; }
  [[nodiscard]] __device__ const float* scale(int token, int k_block) const {
    return scales + (static_cast<uint32_t>(token) * (kK / kScaleBlock) + k_block);
  }
};

// Wraps a recipe, and replaces all that it loads.
template <Tiling kTiling, typename Shape, typename Recipe, typename Rows, typename Weights>
struct Gather : Recipe {
  static constexpr int kStageBytes = kTiling.block_n * Recipe::kBlockK;
  static constexpr int kHelpers = 2 * kWarpThreads;
  // A helper's instructions delay the consumers', so it keeps a pointer to each of its rows. It has
  // registers for eight. In a tall tile, it therefore takes two chunks of a row.
  static constexpr int kRowHelpers = kTiling.block_m < kHelpers ? 8 : 4;
  static constexpr int kRowsAtOnce = kHelpers / kRowHelpers;
  static constexpr int kRows = kTiling.block_m / kRowsAtOnce;
  static constexpr int kScales = ceil_div(kTiling.block_m, kHelpers);

  Rows a;
  const float* weight_scales;

  __device__ void prefetch() const {}
  __device__ void load(auto& /*a_scales*/, auto& /*b_scales*/, Job /*job*/, int /*k_block*/,
                       ptx::Mbarrier& /*full*/) const {}

  __device__ void help(auto& shared, auto layout, uint32_t helper) const {
    RingPosition<kTiling.stages> write;
    for (Job job; layout.next(shared.queue, job);) copy(shared, job, write, helper);
  }

  __device__ void copy(auto& shared, Job job, RingPosition<kTiling.stages>& write,
                       uint32_t helper) const {
    const int y = helper / kRowHelpers;
    const int x = helper % kRowHelpers * kChunkBytes;
    const int part = helper % Recipe::kParts;
    ptx::griddepcontrol_wait();
    const auto source = [&](int row) { return a.source(job.row + (row < job.rows ? row : 0)); };
    const uint8_t* rows[kRows];
    int scaled[kScales];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      rows[i] = a.values + int64_t{source(y + i * kRowsAtOnce)} * Shape().k +
                (job.first_k_block * Recipe::kBlockK + x);
    }
#pragma unroll
    for (int i = 0; i < kScales; ++i) scaled[i] = source(helper + i * kHelpers);
    const int b_block = Weights::stored_row(job.b_row + part * kScaleBlock) / kScaleBlock;

#pragma unroll 1
    for (int k_block = job.first_k_block; k_block < job.first_k_block + job.k_blocks; ++k_block) {
      ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
      uint8_t* const tile = shared.a[write.stage].bytes;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
#pragma unroll
        for (int more = 0; more < kSwizzleBytes; more += kRowHelpers * kChunkBytes) {
          // The rows past the expert's last become zeros.
          ptx::cp_async<kChunkBytes>(
              tile + swizzle(y * kSwizzleBytes + x + more) + i * kRowsAtOnce * kSwizzleBytes,
              rows[i] + more, i * kRowsAtOnce < job.rows - y);
        }
      }
#pragma unroll
      for (int i = 0; i < kScales; ++i) {
        if (kTiling.block_m < kHelpers && helper >= kTiling.block_m) break;
        ptx::cp_async<sizeof(float)>(&shared.a_scales[write.stage][helper + i * kHelpers],
                                     a.scale(scaled[i], k_block));
      }
      if (helper < Recipe::kParts) {
        ptx::cp_async<sizeof(float)>(&shared.b_scales[write.stage].of_run[part],
                                     &weight_scales[b_block * Shape().k_blocks() + k_block]);
      }
      ptx::cp_async_mbarrier_arrive(shared.full[write.stage]);
      write.advance();
      for (auto& row : rows) row = ptx::pin_pointer(row + Recipe::kBlockK);
    }
  }
};
