// Step 06: one warpgroup only loads, and the others only multiply.
//   ./run.sh run 06 --shape 256x256x1024
#include "steps/03_wgmma/layout.cuh"
#include "steps/05_pipeline/pipeline.cuh"
#include "steps/06_warp_specialization/registers.h"

constexpr int kBlockM = 128;
constexpr int kBlockN = 256;
constexpr int kStages = 4;

constexpr int kBlockK = kSwizzleBytes;
static_assert(kBlockM % kWgmmaM == 0, "each warpgroup multiplies 64 rows");
constexpr int kConsumerWarps = kBlockM / kWarpRows;
constexpr int kThreads = kConsumerWarps * kWarpThreads + kWarpgroupThreads;

constexpr int kProducerRegisters = kTwoConsumers.producer;
constexpr int kConsumerRegisters = kTwoConsumers.consumer;

struct SharedStorage {
  OperandTile<kBlockM> a[kStages];
  OperandTile<kBlockN> b[kStages];
  ptx::Mbarrier full[kStages];   // the stage has landed
  ptx::Mbarrier empty[kStages];  // every consumer warp is done with it
};

// One thread starts the copies. TMA finds the addresses, swizzles, and pads the edges with zeros.
__device__ inline void load(SharedStorage& shared, int stage, const ptx::TensorMap& a_map,
                            const ptx::TensorMap& b_map, Tile tile, int k_block) {
  ptx::Mbarrier& full = shared.full[stage];
  ptx::tma_load(&shared.a[stage], a_map, k_block * kBlockK, tile.row, full);
  ptx::tma_load(&shared.b[stage], b_map, k_block * kBlockK, tile.column, full);
  ptx::mbarrier_arrive_expect_tx(full, sizeof(shared.a[0]) + sizeof(shared.b[0]));
}

// A warpgroup multiplies its 64 rows of A by all of B.
__device__ inline void multiply(float (&sum)[kBlockN / 2], const SharedStorage& shared, int stage,
                                int warp) {
  const int first_row = warp / kWarpgroupWarps * kWgmmaM;
  ptx::wgmma_fence(sum);
#pragma unroll
  for (int k = 0; k < kBlockK; k += kWgmmaK) {
    ptx::wgmma_e4m3(sum, shared.a[stage].descriptor(first_row, k), shared.b[stage].descriptor(0, k),
                    true);
  }
  ptx::wgmma_commit_group();
  ptx::wgmma_wait_group<0>(sum);
}

// Two registers in a row are neighbours in D, and N is even, so they leave together.
__device__ inline void store(const float (&sum)[kBlockN / 2], float scale, uint16_t* d, int m,
                             int n, Tile tile, int thread) {
#pragma unroll
  for (int i = 0; i < kBlockN / 2; i += 2) {
    const int64_t row = tile.row + accumulator_row(thread, i);
    const int column = tile.column + accumulator_column(thread, i);
    const uint32_t pair = ptx::cvt_bf16x2(sum[i] * scale, sum[i + 1] * scale);
    if (row < m && column < n) *reinterpret_cast<uint32_t*>(&d[row * n + column]) = pair;
  }
}

// The bounds tell ptxas how many registers a thread starts with. Without them it drops setmaxnreg.
extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const float* a_scale, const float* b_scale, uint16_t* d, int m, int n, int k) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int thread = static_cast<int>(threadIdx.x);
  const int warp = ptx::warp_uniform(thread / kWarpThreads);
  const int lane = thread % kWarpThreads;
  const int k_blocks = ceil_div(k, kBlockK);
  const Tile tile = tile_of_block<kBlockM, kBlockN>(n);

  if (thread == 0) {
    ptx::prefetch_tensormap(a_map);
    ptx::prefetch_tensormap(b_map);
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::mbarrier_init(shared.full[stage], 1);
      ptx::mbarrier_init(shared.empty[stage], kConsumerWarps);
    }
    ptx::fence_mbarrier_init();
  }
  __syncthreads();

  if (warp >= kConsumerWarps) {
    // The producer. Registers are traded by whole warpgroups, but one thread does all the work.
    ptx::setmaxnreg_dec<kProducerRegisters>();
    if (warp != kConsumerWarps || !ptx::elect_one()) return;
    RingPosition<kStages> write;
    for (int k_block = 0; k_block < k_blocks; ++k_block) {
      // The wait is for the lap before this one. On the first lap it returns at once.
      ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
      load(shared, write.stage, a_map, b_map, tile, k_block);
      write.advance();
    }
    return;
  }

  // The consumers.
  ptx::setmaxnreg_inc<kConsumerRegisters>();
  RingPosition<kStages> read;
  float sum[kBlockN / 2] = {};
  for (int k_block = 0; k_block < k_blocks; ++k_block) {
    ptx::mbarrier_wait(shared.full[read.stage], read.parity);
    multiply(sum, shared, read.stage, warp);
    if (lane == 0) ptx::mbarrier_arrive(shared.empty[read.stage]);
    read.advance();
  }
  store(sum, *a_scale * *b_scale, d, m, n, tile, thread);
}
