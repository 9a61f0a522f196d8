// output = weights + input, in a dependent launch that fetches the weights before its wait.
#include "common/ptx/ptx.cuh"

constexpr int kWaitingThreads = 64;
constexpr int kBarrierAfterWait = 1;
constexpr int kWritesEarly = 0;

constexpr int kThreads = 64;

struct SharedStorage {
  alignas(128) float weights[kThreads];
  ptx::Mbarrier full;
};

extern "C" __global__ void __launch_bounds__(kThreads)
    gemm(const __grid_constant__ ptx::TensorMap weights_map,
         const __grid_constant__ ptx::TensorMap input_map, const float* input, float* output) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int thread = static_cast<int>(threadIdx.x);
  if (thread == 0) {
    ptx::mbarrier_init(shared.full, 1);
    ptx::fence_mbarrier_init();
    ptx::tma_load(shared.weights, weights_map, 0, 0, shared.full);
    ptx::mbarrier_arrive_expect_tx(shared.full, sizeof(shared.weights));
    // L2 never holds stale data, so any buffer may be prefetched, even past its end.
    ptx::tma_prefetch(input_map, 0, 0);
    ptx::tma_prefetch(input_map, 0, 1);
  }
  __syncthreads();
  if (kWritesEarly != 0) output[thread] = 0;
  if (thread < kWaitingThreads) ptx::griddepcontrol_wait();
  if (kBarrierAfterWait != 0) __syncthreads();
  ptx::griddepcontrol_launch_dependents();
  ptx::mbarrier_wait(shared.full, 0);
  output[thread] = shared.weights[thread] + input[thread];
}
