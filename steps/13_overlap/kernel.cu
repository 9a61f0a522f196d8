// Step 13: a consumer waits and stores while its next wgmma is already running.
//   ./run.sh run 13 --shape 256x256x1024
#include "steps/03_wgmma/layout.cuh"
#include "steps/05_pipeline/pipeline.cuh"
#include "steps/06_warp_specialization/registers.h"
#include "steps/07_promotion/promotion.cuh"
#include "steps/08_tma_store/staging.cuh"
#include "steps/10_unaligned_blocks/straddle.cuh"
#include "steps/11_rasterization/scheduler.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kN = 4096;
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kBlockN = 256;
constexpr int kStages = 4;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 2;
constexpr int kStagingColumns = 128;

constexpr int kBlockK = kSwizzleBytes;
constexpr int kKBlocks = ceil_div(kK, kBlockK);
static_assert(kBlockM % kWgmmaM == 0, "each warpgroup multiplies 64 rows");
constexpr int kConsumerWarps = kBlockM / kWarpRows;
constexpr int kThreads = kConsumerWarps * kWarpThreads + kWarpgroupThreads;

constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr int kProducerRegisters = kBudget.producer;
constexpr int kConsumerRegisters = kBudget.consumer;
// A loop's own instructions delay the next wgmma, also those of the producer's loops.
constexpr int kUnroll = 4;
constexpr int kConsumerUnroll = kBlockM <= 2 * kWgmmaM ? kUnroll : 1;  // 3 consumers would spill

// Registers may have no room for a second sum as wide as the tile. It is then multiplied in parts.
constexpr int kParts = ceil_div(kBlockN, kScaleBlock);
constexpr int kWgmmaN = kBlockN / kParts;
static_assert(kBlockK == kScaleBlock, "a stage has one scale for each row");
static_assert(kStages >= 2, "a consumer waits for the next stage before it releases this one");
static_assert(kWgmmaN % kStagingColumns == 0, "a part is stored in whole rounds");
constexpr int kScaleRuns = ColumnScales<kBlockN>::kRuns;

// The blocks of a cluster have tiles one above the other. Each loads a slice of B for all of them.
constexpr int kSliceRows = kBlockN / kClusterBlocks;
constexpr uint16_t kAllRanks = (1 << kClusterBlocks) - 1;
static_assert(kSliceRows % kSwizzleRows == 0, "a slice begins where the swizzle pattern does");

constexpr int kNoRow = -1;  // of the tile before a block's first
using Scheduler = TileScheduler<kBlockM, kBlockN, kBandTiles, kClusterBlocks>;

struct SharedStorage {
  OperandTile<kBlockM> a[kStages];
  OperandTile<kBlockN> b[kStages];
  StagingTile<kStagingColumns> staging[kConsumerWarps];
  float a_scales[kStages][kBlockM];
  AlignedScales<kBlockN> b_scales[kStages];
  ptx::Mbarrier full[kStages];   // the stage has landed
  ptx::Mbarrier empty[kStages];  // every consumer warp of the cluster is done with it
};

// One thread starts the copies. TMA finds the addresses, swizzles, and pads the edges with zeros.
__device__ inline void load(SharedStorage& shared, int stage, const ptx::TensorMap& a_map,
                            const ptx::TensorMap& b_map, const ptx::TensorMap& a_scales_map,
                            Tile tile, int k_block) {
  ptx::Mbarrier& full = shared.full[stage];
  ptx::tma_load(&shared.a[stage], a_map, k_block * kBlockK, tile.row, full);
  if constexpr (kClusterBlocks == 1) {
    ptx::tma_load(&shared.b[stage], b_map, k_block * kBlockK, tile.column, full);
  } else {
    const int slice = ptx::cluster_ctarank() * kSliceRows;
    ptx::tma_load_multicast(&shared.b[stage].bytes[slice * kBlockK], b_map, k_block * kBlockK,
                            tile.column + slice, full, kAllRanks);
  }
  ptx::tma_load(shared.a_scales[stage], a_scales_map, tile.row, k_block, full);
  // A barrier expects all the bytes that land in its block, whichever block asked for them.
  ptx::mbarrier_arrive_expect_tx(
      full, sizeof(shared.a[0]) + sizeof(shared.b[0]) + sizeof(shared.a_scales[0]));
}

// B's scales are too few for TMA, so a lane fetches each. An ordinary load stalls its warp on a
// cache miss, which is why that is not the warp that starts the copies.
__device__ inline void load_b_scales(SharedStorage& shared, const float* b_scales,
                                     Scheduler scheduler, int lane) {
  RingPosition<kStages> write;
  for (Tile tile; scheduler.next(tile);) {
    const int column = tile.column + lane * ColumnScales<kBlockN>::kRun;
    ptx::griddepcontrol_wait();
#pragma unroll kUnroll
    for (int k_block = 0; k_block < kKBlocks; ++k_block) {
      const float scale = load_b_scale(b_scales, kN, kKBlocks, column, k_block);
      ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
      shared.b_scales[write.stage].of_run[lane] = scale;
      ptx::mbarrier_arrive(shared.full[write.stage]);
      write.advance();
    }
  }
}

// Each warp stores its own 16 rows of one part, and waits for no other warp.
__device__ inline void store(const float (&sum)[kParts][kWgmmaN / 2], SharedStorage& shared,
                             const ptx::TensorMap& d_map, Tile tile, int warp, int part) {
  const int row = tile.row + warp * kWarpRows;
  const int left = tile.column + part * kWgmmaN;
#pragma unroll
  for (int column = 0; column < kWgmmaN; column += kStagingColumns) {
    shared.staging[warp].store(&sum[part][column / 2], d_map, row, left + column);
  }
}

// A warpgroup multiplies its 64 rows of A by all of B, for the first, a middle or the last K block
// of `tile`. Between one wgmma's end and the next one's start it does nothing but promote.
template <bool kFirst, bool kLast>
__device__ inline void multiply(float (&sum)[kParts][kWgmmaN / 2], SharedStorage& shared,
                                RingPosition<kStages>& read, int warp, int thread,
                                const ptx::TensorMap& d_map, Tile tile, Tile previous) {
  const int stage = read.stage;
  const int first_row = warp / kWarpgroupWarps * kWgmmaM;
  const RowScales a_scales(shared.a_scales[stage], thread);
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    const ColumnScales<kBlockN> b_scales = shared.b_scales[stage];
    float partial[kWgmmaN / 2];  // the first wgmma overwrites it
    ptx::wgmma_fence(partial);
#pragma unroll
    for (int k = 0; k < kBlockK; k += kWgmmaK) {
      // Seen as one tall tile, the ring costs a single addition for each descriptor.
      ptx::wgmma_e4m3(partial, shared.a[0].descriptor(stage * kBlockM + first_row, k),
                      shared.b[0].descriptor(stage * kBlockN + part * kWgmmaN, k), k > 0);
    }
    ptx::wgmma_commit_group();

    // The wgmmas write only `partial`, so a finished part of `sum` can leave meanwhile. The last
    // part has no later wgmma in its own tile, and waits for one in the next.
    if (kLast && part > 0) store(sum, shared, d_map, tile, warp, part - 1);
    if (part == kParts - 1) {
      if (kFirst && previous.row != kNoRow) store(sum, shared, d_map, previous, warp, part);
      read.advance();
      if (!kLast) ptx::mbarrier_wait(shared.full[read.stage], read.parity);
    }

    ptx::wgmma_wait_group<0>(partial);
#pragma unroll
    for (int i = 0; i < kWgmmaN / 2; ++i) {
      const float b_scale = b_scales.of_register(part * kWgmmaN / 2 + i);
      sum[part][i] = fmaf(a_scales.of_register(i) * b_scale, partial[i], kFirst ? 0 : sum[part][i]);
    }
    ptx::pin_registers(sum[part]);  // promote here: later, two partial sums would be alive
  }
  // Every producer of the cluster writes into this stage, so each is told.
  if (ptx::elect_one()) {
    for (int rank = 0; rank < kClusterBlocks; ++rank) {
      ptx::mbarrier_arrive_cluster(shared.empty[stage], rank);
    }
  }
}

// The bounds tell ptxas how many registers a thread starts with. Without them it drops setmaxnreg.
extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
         const __grid_constant__ ptx::TensorMap d_map, int m) {
  auto& shared = ptx::pin_address(ptx::shared_storage<SharedStorage>());
  const int thread = static_cast<int>(threadIdx.x);
  const int warp = ptx::warp_uniform(thread / kWarpThreads);
  const int lane = thread % kWarpThreads;
  Scheduler scheduler(m, kN);

  if (thread == 0) {
    ptx::prefetch_tensormap(a_map);
    ptx::prefetch_tensormap(b_map);
    ptx::prefetch_tensormap(a_scales_map);
    ptx::prefetch_tensormap(d_map);
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::mbarrier_init(shared.full[stage], 1 + kScaleRuns);
      ptx::mbarrier_init(shared.empty[stage], kClusterBlocks * kConsumerWarps);
    }
    ptx::fence_mbarrier_init();
  }
  ptx::cluster_sync_relaxed();

  if (warp >= kConsumerWarps) {
    // The producer. Registers are traded by whole warpgroups, but few of its threads have work.
    ptx::setmaxnreg_dec<kProducerRegisters>();
    if (warp == kConsumerWarps + 1 && lane < kScaleRuns) {
      load_b_scales(shared, b_scales, scheduler, lane);
    }
    if (warp != kConsumerWarps || !ptx::elect_one()) return;
    RingPosition<kStages> write;
    for (Tile tile; scheduler.next(tile);) {
      // Everything before the first load overlaps the end of the kernel before this one.
      ptx::griddepcontrol_wait();
      ptx::griddepcontrol_launch_dependents();
#pragma unroll kUnroll
      for (int k_block = 0; k_block < kKBlocks; ++k_block) {
        // The wait is for the lap before this one. On the first lap it returns at once.
        ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
        load(shared, write.stage, a_map, b_map, a_scales_map, tile, k_block);
        write.advance();
      }
    }
    // The other block's consumers arrive on our barriers, so ours must stay until they all have.
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
      write.advance();
    }
    return;
  }

  // The consumers.
  ptx::setmaxnreg_inc<kConsumerRegisters>();
  RingPosition<kStages> read;
  float sum[kParts][kWgmmaN / 2] = {};
  Tile previous = {kNoRow, 0};
  for (Tile tile; scheduler.next(tile); previous = tile) {
    ptx::mbarrier_wait(shared.full[read.stage], read.parity);
    if (kKBlocks == 1) {
      multiply<true, true>(sum, shared, read, warp, thread, d_map, tile, previous);
      continue;
    }
    multiply<true, false>(sum, shared, read, warp, thread, d_map, tile, previous);
#pragma unroll kConsumerUnroll
    for (int k_block = 1; k_block < kKBlocks - 1; ++k_block) {
      multiply<false, false>(sum, shared, read, warp, thread, d_map, tile, previous);
    }
    multiply<false, true>(sum, shared, read, warp, thread, d_map, tile, previous);
  }
  store(sum, shared, d_map, previous, warp, kParts - 1);
  StagingTile<kStagingColumns>::wait_until_free();  // shared memory must outlive its stores
}
