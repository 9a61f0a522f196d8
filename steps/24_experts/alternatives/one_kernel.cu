// Both GEMMs in one kernel, for narrow tiles. A block that has made 128 columns of the hidden layer
// goes straight on to multiply them by their slice of w2, and so waits for no other block. Each
// slice gives a row of products of its own, which the weighted sum must then add up too.
#include "steps/22_swiglu/swiglu.cuh"
#include "steps/23_gather/gather.cuh"
#include "steps/23_gather/narrow.cuh"
#include "steps/23_gather/routed.cuh"
#include "steps/23_gather/turned.cuh"
#include "steps/24_experts/down.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kWidth = 256;
constexpr int kK = 7168;
constexpr int kBlockM = 8;
constexpr int kStages = 6;

constexpr int kBlockN = kGatedColumns;
constexpr Tiling kTiling = {.block_m = kBlockM,
                            .block_n = kBlockN,
                            .stages = kStages,
                            .band_tiles = 8,
                            .cluster_blocks = 1,
                            .is_swapped = true};
static_assert(kK % kBlockN == 0, "no tile of the second GEMM is ragged");

// A job of the second GEMM has this added to its column, and to its row of B.
constexpr int kSecond = 1 << 30;

using FirstShape = Extents<kArgument, 2 * kWidth, kK, kSwizzleBytes>;
using SecondShape = Extents<kArgument, kK, kWidth, kSwizzleBytes>;
using Narrow = NarrowSlot<kTiling>;

// After each tile of the first GEMM come those of the second that need it, each one K block long.
struct FirstThenSecond : Routed<kTiling, FirstShape> {
  using Routed::Routed;

  struct Queue : TileQueue {
    ptx::Mbarrier hidden_stored;
  };

  Job first = {};
  int column = kK;

  __device__ void init(Queue& queue, int reading_threads) const {
    queue.init(reading_threads);
    ptx::mbarrier_init(queue.hidden_stored, kTiling.consumer_warps * kWarpThreads);
  }

  __device__ bool next(Queue& queue, Job& job) {
    if (column == kK) {
      column = 0;
      const bool has_job = Routed::next(queue, first);
      job = first;
      return has_job;
    }
    job = first;
    job.column = kSecond + column;
    job.b_row = kSecond + first.group * kK + column;
    job.first_k_block = first.column / kBlockN;
    job.k_blocks = 1;
    column += kBlockN;
    return true;
  }
};

struct BothWeights : GateAndUp<kWidth> {
  const ptx::TensorMap& second_map;

  friend __device__ void tma_load(OperandTile<kBlockN>* tile, const BothWeights& b, int k, int row,
                                  ptx::Mbarrier& full) {
    if (row < kSecond) return tma_load(tile, GateAndUp<kWidth>{b.map}, k, row, full);
    ptx::tma_load(tile, b.second_map, k, row - kSecond, full);
  }
};

struct BothRows {
  QuantizeRow<kWidth> first;
  uint16_t* products;

  __device__ void store(float4 values, int row, int column) const {
    if (column < kSecond) return first.store(values, row, column);
    StoreRow<kK>{products}.store(values, row, column - kSecond);
  }
};

using Output = Turned<kTiling, BothRows>;

struct Both : Gather<kTiling, FirstShape, Narrow, Tokens<kK>, GateAndUp<kWidth>> {
  HiddenRows<kWidth> hidden;
  const float* second_scales;

  __device__ void help(auto& shared, FirstThenSecond layout, uint32_t helper) const {
    const Gather<kTiling, SecondShape, Narrow, HiddenRows<kWidth>, InOrder> second = {
        {}, hidden, second_scales};
    RingPosition<kStages> write;
    int parity = 0;
    for (Job job; layout.next(shared.queue, job);) {
      if (job.column < kSecond) {
        copy(shared, job, write, helper);
        ptx::mbarrier_wait(shared.queue.hidden_stored, parity);
        parity ^= 1;
      } else {
        job.b_row -= kSecond;
        second.copy(shared, job, write, helper);
      }
    }
  }

  __device__ void multiply(auto& consumer, Job job, Job /*previous*/, Output& output) {
    accumulate(consumer, job);
    if (job.column >= kSecond) {
      job.row += job.first_k_block * hidden.rows;
      output.take(sum[0], job, 0);
      output.take(sum[1], job, kScaleBlock);
      return;
    }
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) sum[1][i] *= silu(sum[0][i]);
    job.column /= 2;
    output.take(sum[1], job, 0);
    ptx::mbarrier_arrive(consumer.shared.queue.hidden_stored);
  }

  __device__ void hand_over(Job /*job*/, Output& /*output*/) const {}
};

using Loop = MainLoop<kTiling, FirstThenSecond, Both, Output>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Both::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(Tokens<kK> tokens, const __grid_constant__ ptx::TensorMap b_map, const float* b_scales,
         Hidden<kWidth> hidden, const RowTile* tiles,
         const __grid_constant__ ptx::TensorMap second_map, const float* second_scales,
         uint16_t* products) {
  Loop::run(NoMap{}, BothWeights{{b_map}, second_map}, FirstThenSecond(tiles),
            {{{}, tokens, b_scales}, {hidden}, second_scales}, {{hidden}, products});
}
