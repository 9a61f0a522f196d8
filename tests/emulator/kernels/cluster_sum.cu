// Each block sends its part of the input to every block of its cluster, and sums what it gets.
#include "common/ptx/ptx.cuh"

constexpr int kClusterBlocks = 2;
constexpr int kSyncsFirst = 1;
constexpr int kExtraBytes = 0;
constexpr int kWaits = 1;

constexpr int kThreads = 64;
constexpr int kValues = 4;  // of one st.async

struct SharedStorage {
  alignas(16) float parts[kClusterBlocks][kThreads][kValues];
  ptx::Mbarrier full;
};

extern "C" __global__ void __launch_bounds__(kThreads) gemm(const float* input, float* output) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int thread = static_cast<int>(threadIdx.x);
  const int first = (static_cast<int>(blockIdx.x) * kThreads + thread) * kValues;
  if (thread == 0) {
    ptx::mbarrier_init(shared.full, 1);
    ptx::fence_mbarrier_init();
  }
  __syncthreads();
  if (kSyncsFirst != 0) ptx::cluster_sync();

  const float* own = &input[first];
  for (int rank = 0; rank < kClusterBlocks; ++rank) {
    ptx::st_async(shared.parts[ptx::cluster_ctarank()][thread], shared.full, rank, own[0], own[1],
                  own[2], own[3]);
  }
  if (thread == 0) ptx::mbarrier_arrive_expect_tx(shared.full, sizeof(shared.parts) + kExtraBytes);
  if (kWaits != 0) ptx::mbarrier_wait_cluster(shared.full, 0);
  for (int i = 0; i < kValues; ++i) {
    float sum = 0;
    for (int rank = 0; rank < kClusterBlocks; ++rank) sum += shared.parts[rank][thread][i];
    output[first + i] = sum;
  }
}
