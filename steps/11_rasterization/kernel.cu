// Step 11: a block stays on its SM and works through many tiles, in an order that suits L2.
//   ./run.sh run 11 --shape 256x256x1024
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

constexpr int kBlockK = kSwizzleBytes;
constexpr int kKBlocks = ceil_div(kK, kBlockK);
static_assert(kBlockM % kWgmmaM == 0, "each warpgroup multiplies 64 rows");
constexpr int kConsumerWarps = kBlockM / kWarpRows;
constexpr int kThreads = kConsumerWarps * kWarpThreads + kWarpgroupThreads;

constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr int kProducerRegisters = kBudget.producer;
constexpr int kConsumerRegisters = kBudget.consumer;

// Registers have no room for a second sum as wide as the tile, so it is multiplied in parts.
constexpr int kParts = ceil_div(kBlockN, kScaleBlock);
constexpr int kWgmmaN = kBlockN / kParts;
static_assert(kBlockK == kScaleBlock, "a stage has one scale for each row");
constexpr int kScaleRuns = ColumnScales<kBlockN>::kRuns;

using Scheduler = TileScheduler<kBlockM, kBlockN, kBandTiles>;

struct SharedStorage {
  OperandTile<kBlockM> a[kStages];
  OperandTile<kBlockN> b[kStages];
  StagingTile<kWgmmaN> staging[kConsumerWarps];
  float a_scales[kStages][kBlockM];
  ColumnScales<kBlockN> b_scales[kStages];
  ptx::Mbarrier full[kStages];   // the stage has landed
  ptx::Mbarrier empty[kStages];  // every consumer warp is done with it
};

// One thread starts the copies. TMA finds the addresses, swizzles, and pads the edges with zeros.
__device__ inline void load(SharedStorage& shared, int stage, const ptx::TensorMap& a_map,
                            const ptx::TensorMap& b_map, const ptx::TensorMap& a_scales_map,
                            Tile tile, int k_block) {
  ptx::Mbarrier& full = shared.full[stage];
  ptx::tma_load(&shared.a[stage], a_map, k_block * kBlockK, tile.row, full);
  ptx::tma_load(&shared.b[stage], b_map, k_block * kBlockK, tile.column, full);
  ptx::tma_load(shared.a_scales[stage], a_scales_map, tile.row, k_block, full);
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
    for (int k_block = 0; k_block < kKBlocks; ++k_block) {
      const float scale = load_b_scale(b_scales, kN, kKBlocks, column, k_block);
      ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
      shared.b_scales[write.stage].of_run[lane] = scale;
      ptx::mbarrier_arrive(shared.full[write.stage]);
      write.advance();
    }
  }
}

// A warpgroup multiplies its 64 rows of A by all of B.
__device__ inline void multiply(float (&sum)[kParts][kWgmmaN / 2], const SharedStorage& shared,
                                int stage, int warp, int thread) {
  const int first_row = warp / kWarpgroupWarps * kWgmmaM;
  const RowScales a_scales(shared.a_scales[stage], thread);
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    const ColumnScales<kBlockN> b_scales = shared.b_scales[stage];
    float partial[kWgmmaN / 2];  // the first wgmma overwrites it
    ptx::wgmma_fence(partial);
#pragma unroll
    for (int k = 0; k < kBlockK; k += kWgmmaK) {
      ptx::wgmma_e4m3(partial, shared.a[stage].descriptor(first_row, k),
                      shared.b[stage].descriptor(part * kWgmmaN, k), k > 0);
    }
    ptx::wgmma_commit_group();
    ptx::wgmma_wait_group<0>(partial);
#pragma unroll
    for (int i = 0; i < kWgmmaN / 2; ++i) {
      const float b_scale = b_scales.of_register(part * kWgmmaN / 2 + i);
      sum[part][i] = fmaf(a_scales.of_register(i) * b_scale, partial[i], sum[part][i]);
    }
  }
}

// Each warp stores its own 16 rows, and waits for no other warp.
__device__ inline void store(const float (&sum)[kParts][kWgmmaN / 2], SharedStorage& shared,
                             const ptx::TensorMap& d_map, Tile tile, int warp) {
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    shared.staging[warp].store(sum[part], d_map, tile.row + warp * kWarpRows,
                               tile.column + part * kWgmmaN);
  }
}

// The bounds tell ptxas how many registers a thread starts with. Without them it drops setmaxnreg.
extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
         const __grid_constant__ ptx::TensorMap d_map, int m) {
  auto& shared = ptx::shared_storage<SharedStorage>();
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
      ptx::mbarrier_init(shared.empty[stage], kConsumerWarps);
    }
    ptx::fence_mbarrier_init();
  }
  __syncthreads();

  if (warp >= kConsumerWarps) {
    // The producer. Registers are traded by whole warpgroups, but few of its threads have work.
    ptx::setmaxnreg_dec<kProducerRegisters>();
    if (warp == kConsumerWarps + 1 && lane < kScaleRuns) {
      load_b_scales(shared, b_scales, scheduler, lane);
    }
    if (warp != kConsumerWarps || !ptx::elect_one()) return;
    RingPosition<kStages> write;
    for (Tile tile; scheduler.next(tile);) {
      for (int k_block = 0; k_block < kKBlocks; ++k_block) {
        // The wait is for the lap before this one. On the first lap it returns at once.
        ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
        load(shared, write.stage, a_map, b_map, a_scales_map, tile, k_block);
        write.advance();
      }
    }
    return;
  }

  // The consumers.
  ptx::setmaxnreg_inc<kConsumerRegisters>();
  RingPosition<kStages> read;
  for (Tile tile; scheduler.next(tile);) {
    float sum[kParts][kWgmmaN / 2] = {};
    for (int k_block = 0; k_block < kKBlocks; ++k_block) {
      ptx::mbarrier_wait(shared.full[read.stage], read.parity);
      multiply(sum, shared, read.stage, warp, thread);
      if (lane == 0) ptx::mbarrier_arrive(shared.empty[read.stage]);
      read.advance();
    }
    store(sum, shared, d_map, tile, warp);
  }
  StagingTile<kWgmmaN>::wait_until_free();  // shared memory must outlive the stores that read it
}
