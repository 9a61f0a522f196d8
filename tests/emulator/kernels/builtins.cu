// What CUDA gives a kernel beside our wrappers. Each thread writes a column of results.
#include "common/ptx/ptx.cuh"

constexpr int kSynchronizes = 1;

constexpr int kThreads = 64;

struct SharedStorage {
  int unused[kThreads];
};

extern "C" __global__ void __launch_bounds__(kThreads) gemm(int* results) {
  __shared__ int reversed[kThreads], odd;
  extern __shared__ int rotated[];
  const int thread = static_cast<int>(threadIdx.x);
  reversed[kThreads - 1 - thread] = rotated[(thread + 1) % kThreads] = thread;
  odd = 0;  // the same value from every thread
  if (kSynchronizes != 0) __syncthreads();
  const int own = reversed[thread];
  atomicAdd(&odd, own % 2);
  __syncthreads();

  constexpr unsigned kAll = ~0U;
  const unsigned half = thread % 32 < 16 ? 0x0000FFFF : 0xFFFF0000;
  const int column[] = {own,
                        rotated[thread],
                        odd,
                        __shfl_sync(kAll, thread, 3, 8),
                        __shfl_up_sync(kAll, thread, 2),
                        static_cast<int>(__shfl_down_sync(kAll, 1.0 * thread, 4, 16)),
                        __shfl_xor_sync(half, thread, 5),
                        __popc(__ballot_sync(kAll, thread % 4 == 0)),
                        static_cast<int>(rintf(expf(logf(thread + 1.0F)) * rsqrtf(0.25F)))};
  int* place = &results[thread];
  for (const int value : column) {
    *place = value;
    place += kThreads;
  }
}
