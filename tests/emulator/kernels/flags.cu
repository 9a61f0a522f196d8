// Blocks that add up their numbers through global memory, in each of the usual ways.
#include "common/ptx/ptx.cuh"

enum Way : uint8_t { kAtomics, kTicket, kVolatileTicket, kChain, kLock, kGridBarrier, kPlain };

constexpr int kWay = 0;
constexpr int kWriterFences = 1;
constexpr int kReaderFences = 1;

constexpr int kThreads = 64;

struct SharedStorage {
  bool is_last;
};

__device__ inline void fence_if(int wanted) {
  if (wanted != 0) __threadfence();
}

// The block that takes the last ticket adds up the parts of all.
template <typename Part>
__device__ void add_by_ticket(Part* parts, int* tickets, int* total) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = blockIdx.x + 1;
    fence_if(kWriterFences);
    shared.is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
    fence_if(kReaderFences);
  }
  __syncthreads();
  if (!shared.is_last || threadIdx.x >= gridDim.x) return;
  atomicAdd(total, parts[threadIdx.x]);
  if (threadIdx.x == 0) *tickets = 0;
}

extern "C" __global__ void __launch_bounds__(kThreads) gemm(int* total, int* parts, int* flags) {
  const int block = static_cast<int>(blockIdx.x);
  const int blocks = static_cast<int>(gridDim.x);
  volatile int* volatile_flags = flags;
  if (kWay == kTicket) add_by_ticket(parts, flags, total);
  if (kWay == kVolatileTicket) add_by_ticket<volatile int>(parts, flags, total);
  if (kWay == kGridBarrier) {
    if (threadIdx.x == kThreads - 1) parts[block] = block + 1;
    __syncthreads();
    if (threadIdx.x == 0) {
      fence_if(kWriterFences);
      atomicAdd(flags, 1);
      while (*volatile_flags < blocks) continue;
      fence_if(kReaderFences);
    }
    __syncthreads();
    if (block == 0 && threadIdx.x < blocks) atomicAdd(total, parts[threadIdx.x]);
  }
  if (threadIdx.x != 0) return;

  if (kWay == kAtomics) atomicAdd(total, block + 1);
  if (kWay == kPlain) *total += block + 1;
  // Each block waits for one that starts later.
  while (kWay == kChain && block + 1 < blocks && volatile_flags[block + 1] == 0) continue;
  while (kWay == kLock && atomicCAS(flags, 0, 1) != 0) continue;
  if (kWay == kChain || kWay == kLock) {
    fence_if(kReaderFences);
    *total += block + 1;
    fence_if(kWriterFences);
    if (kWay == kChain) volatile_flags[block] = 1;
    if (kWay == kLock) atomicExch(flags, 0);
  }
}
