// An answer to capstone-pipeline that shares nothing with step 05: two stages, and no `empty`.
#include "common/ptx/ptx.cuh"

constexpr int kBlockM = 64;
constexpr int kBlockN = 64;
constexpr int kBlockK = 128;
constexpr int kThreads = 128;
constexpr int kTileBytes = 64 * kBlockK;

struct SharedStorage {
  alignas(1024) uint8_t tiles[2][2][kTileBytes];
  ptx::Mbarrier full[2];
};

__device__ uint64_t descriptor(const uint8_t* start) {
  return uint64_t{1} << 62 | uint64_t{64} << 32 | (ptx::shared_address(start) & 0x3FFFF) >> 4;
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const float* a_scale, const float* b_scale, uint16_t* d, int m, int n, int k) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int thread = threadIdx.x;
  const int top = blockIdx.x / ceil_div(n, kBlockN) * kBlockM;
  const int left = blockIdx.x % ceil_div(n, kBlockN) * kBlockN;
  const auto load = [&](int block) {
    if (thread != 0 || block * kBlockK >= k) return;
    ptx::Mbarrier& full = shared.full[block % 2];
    ptx::tma_load(shared.tiles[block % 2][0], a_map, block * kBlockK, top, full);
    ptx::tma_load(shared.tiles[block % 2][1], b_map, block * kBlockK, left, full);
    ptx::mbarrier_arrive_expect_tx(full, 2 * kTileBytes);
  };
  if (thread == 0) {
    for (auto& full : shared.full) ptx::mbarrier_init(full, 1);
    ptx::fence_mbarrier_init();
  }
  __syncthreads();

  float sum[kBlockN / 2] = {};
  load(0);
  for (int block = 0; block * kBlockK < k; ++block) {
    ptx::mbarrier_wait(shared.full[block % 2], block / 2 % 2);
    load(block + 1);  // early
    const auto& [a, b] = shared.tiles[block % 2];
    ptx::wgmma_fence(sum);
    for (int x = 0; x < kBlockK; x += 32)
      ptx::wgmma_e4m3(sum, descriptor(a + x), descriptor(b + x), 1);
    ptx::wgmma_commit_group();
    ptx::wgmma_wait_group<0>(sum);
    __syncthreads();  // late
  }
  for (int i = 0; i < kBlockN / 2; ++i) {
    const int row = top + thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8;
    const int column = left + i / 4 * 8 + thread % 4 * 2 + i % 2;
    if (row < m && column < n) d[row * n + column] = ptx::cvt_bf16(sum[i] * *a_scale * *b_scale);
  }
}
