// Step 17: for a few rows of A, the work is to read B. So B takes wgmma's 64-row slot, A takes the
// slot that can be as narrow as 8, and a cluster splits K until every SM has something to read.
//   ./run.sh run 17 --shape 16x256x2048
#include "steps/03_wgmma/layout.cuh"
#include "steps/05_pipeline/pipeline.cuh"
#include "steps/07_promotion/promotion.cuh"
#include "steps/17_decode/split_k.cuh"
#include "steps/options/output.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = 7168;
constexpr int kBlockM = 16;
constexpr int kStages = 8;
constexpr int kSplit = 2;
// With 0 the launch waits for the kernel before it, and griddepcontrol does nothing.
constexpr int kDependentLaunch = 1;
// 1 is the caller's promise that no running kernel writes B.
constexpr int kConstantWeights = 0;
constexpr int kOutputBytes = 2;  // only the library changes these three
constexpr int kBiasBytes = 0;
constexpr int kIsFp16 = 0;

constexpr int kBlockN = kWgmmaM;
constexpr int kBlockK = kSwizzleBytes;
using Shape = Extents<kM, kN, kK, kBlockK>;
using Output = PlainOutput<kN, kOutputBytes, kBiasBytes, kIsFp16 != 0>;
static_assert(kBlockK == kScaleBlock, "a stage has one scale for each row");
static_assert(kBlockN == kWgmmaM, "a tile is one wgmma, and has one scale of B");
static_assert(kBlockM % kSwizzleRows == 0, "the width of a wgmma is a multiple of 8");
static_assert(kSplit <= 8, "a cluster has at most 8 blocks");

// One consumer warpgroup and one producer warp: so little that several blocks share an SM.
constexpr int kConsumerWarps = kWarpgroupWarps;
constexpr int kThreads = (kConsumerWarps + 1) * kWarpThreads;
constexpr int kRegisters = kBlockM / 2;

constexpr int kTmaAlignment = 128;
struct alignas(kTmaAlignment) TokenScales {
  float of_row[kBlockM];
};

struct SharedStorage {
  OperandTile<kBlockM> a[kStages];
  OperandTile<kBlockN> b[kStages];
  TokenScales a_scales[kStages];
  float b_scales[kConsumerWarps][kWarpThreads];  // a warp's next 32 K blocks
  SplitKInbox<kSplit, kRegisters> inbox;
  ptx::Mbarrier full[kStages];   // the stage has landed
  ptx::Mbarrier empty[kStages];  // every consumer warp is done with it
};

// The K blocks from `first` up to, but without, `end`.
struct KRange {
  int first;
  int end;
};

// One thread starts all copies.
__device__ inline void produce(SharedStorage& shared, const ptx::TensorMap& a_map,
                               const ptx::TensorMap& b_map, const ptx::TensorMap& a_scales_map,
                               Tile tile, KRange range) {
  const auto load_b = [&](int stage, int k_block) {
    ptx::tma_load(&shared.b[stage], b_map, k_block * kBlockK, tile.column, shared.full[stage]);
  };
  // Constant weights need not wait for the kernel before this one.
  const int early_stages = kConstantWeights != 0 ? min(kStages, range.end - range.first) : 0;
  for (int stage = 0; stage < early_stages; ++stage) load_b(stage, range.first + stage);
  ptx::griddepcontrol_wait();

  RingPosition<kStages> write;
  for (int k_block = range.first; k_block < range.end; ++k_block) {
    ptx::Mbarrier& full = shared.full[write.stage];
    ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
    if (k_block >= range.first + early_stages) load_b(write.stage, k_block);
    ptx::tma_load(&shared.a[write.stage], a_map, k_block * kBlockK, tile.row, full);
    ptx::tma_load(&shared.a_scales[write.stage], a_scales_map, tile.row, k_block, full);
    ptx::mbarrier_arrive_expect_tx(
        full, sizeof(shared.a[0]) + sizeof(shared.b[0]) + sizeof(shared.a_scales[0].of_row));
    write.advance();
  }
}

// The product is B x A^T, so the accumulator's columns are rows of A, and take A's scales.
__device__ inline void multiply(float (&sum)[kRegisters], const SharedStorage& shared, int stage,
                                float b_scale, int thread) {
  float scales[kRegisters];
#pragma unroll
  for (int i = 0; i < kRegisters; ++i) {
    scales[i] = shared.a_scales[stage].of_row[accumulator_column(thread, i)] * b_scale;
  }
  float partial[kRegisters];  // the first wgmma overwrites it
  ptx::wgmma_fence(partial);
#pragma unroll
  for (int k = 0; k < kBlockK; k += kWgmmaK) {
    ptx::wgmma_e4m3(partial, shared.b[stage].descriptor(0, k), shared.a[stage].descriptor(0, k),
                    k > 0);
  }
  ptx::wgmma_commit_group();
  ptx::wgmma_wait_group<0>(partial);
#pragma unroll
  for (int i = 0; i < kRegisters; ++i) sum[i] = fmaf(scales[i], partial[i], sum[i]);
}

// The sums are transposed on their way out. D is small beside B, so plain stores will do.
__device__ inline void store(float (&sum)[kRegisters], Output d, int m, Tile tile, int thread) {
#pragma unroll
  for (int i = 0; i < kRegisters; ++i) {
    sum[i] = d.with_bias(sum[i], tile.column + accumulator_row(thread, i));
  }
#pragma unroll
  for (int i = 0; i < kRegisters; ++i) {
    const int row = tile.row + accumulator_column(thread, i);
    const int column = tile.column + accumulator_row(thread, i);
    if (row < m && column < d.n) d.store(row, column, sum[i]);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales, Shape shape,
         Destination destination) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int thread = static_cast<int>(threadIdx.x);
  const int warp = ptx::warp_uniform(thread / kWarpThreads);
  const int lane = thread % kWarpThreads;
  // Tiles are numbered column by column, so those that read the same weights run together.
  const int cluster = static_cast<int>(blockIdx.x / kSplit);
  const int tiles_down = ceil_div(shape.m, kBlockM);
  const Tile tile = {cluster % tiles_down * kBlockM, cluster / tiles_down * kBlockN};
  const int rank = ptx::cluster_ctarank();
  // With shape.k_blocks() alone, the compiler learns a constant K too late to unroll short loops.
  const int k_blocks = kK == kArgument ? shape.k_blocks() : ceil_div(kK, kBlockK);
  const KRange range = {rank * k_blocks / kSplit, (rank + 1) * k_blocks / kSplit};

  if (thread == 0) {
    ptx::prefetch_tensormap(a_map);
    ptx::prefetch_tensormap(b_map);
    ptx::prefetch_tensormap(a_scales_map);
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::mbarrier_init(shared.full[stage], 1);
      ptx::mbarrier_init(shared.empty[stage], kConsumerWarps);
    }
    shared.inbox.init();
    ptx::fence_mbarrier_init();
  }
  ptx::cluster_sync_relaxed();

  if (warp == kConsumerWarps) {
    if (ptx::elect_one()) produce(shared, a_map, b_map, a_scales_map, tile, range);
    return;
  }

  // The consumers. The next kernel's blocks may now move in beside this one's, and set up.
  ptx::griddepcontrol_wait();
  if (kDependentLaunch != 0) ptx::griddepcontrol_launch_dependents();
  RingPosition<kStages> read;
  float sum[kRegisters] = {};
  for (int k_block = range.first; k_block < range.end; ++k_block) {
    // One load fetches 32 scales. One at a time, each cache miss would stall the ring.
    const int slot = (k_block - range.first) % kWarpThreads;
    if (slot == 0) {
      const int ahead = min(k_block + lane, k_blocks - 1);
      shared.b_scales[warp][lane] = load_b_scale(b_scales, shape.n, k_blocks, tile.column, ahead);
      __syncwarp();
    }
    ptx::mbarrier_wait(shared.full[read.stage], read.parity);
    multiply(sum, shared, read.stage, shared.b_scales[warp][slot], thread);
    if (lane == 0) ptx::mbarrier_arrive(shared.empty[read.stage]);
    read.advance();
  }
  const Output d = {destination, shape.n};
  if (shared.inbox.reduce(sum, rank, warp, lane)) store(sum, d, shape.m, tile, thread);
}
