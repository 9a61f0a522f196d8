// Step 20, two yardsticks: a bare copy, and a stream that competes with a hot table for L1.
#include "common/ptx/ptx.cuh"

constexpr int kHints = ptx::kPrefetchL2;
constexpr int kThreads = 256;
constexpr int kLoads = 4;

// `visit` gets each of this block's chunks, after all of them have been asked for.
template <typename Visit>
__device__ void for_each_chunk(const uint4* stream, int64_t count, const Visit& visit) {
  const int64_t first = int64_t{blockIdx.x} * kThreads * kLoads + threadIdx.x;
  uint4 chunks[kLoads];
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const int64_t index = first + i * kThreads;
    chunks[i] = index < count ? ptx::ld_global<kHints>(&stream[index]) : uint4{};
  }
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    if (first + i * kThreads < count) visit(first + i * kThreads, chunks[i]);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    copy(const uint4* from, uint4* to, int64_t count) {
  for_each_chunk(from, count, [&](int64_t index, uint4 chunk) { to[index] = chunk; });
}

// Each chunk picks an entry. The table's loads are plain, so it stays in L1 if the stream lets it.
extern "C" __global__ void __launch_bounds__(kThreads)
    hot_table(const uint4* stream, int64_t count, const uint32_t* table, uint32_t entries,
              uint32_t* sums) {
  uint32_t sum = 0;
  for_each_chunk(stream, count, [&](int64_t, uint4 chunk) {
    const uint64_t key = chunk.x ^ chunk.y ^ chunk.z ^ chunk.w;
    sum += table[key * entries >> 32];
  });
  sums[int64_t{blockIdx.x} * kThreads + threadIdx.x] = sum;
}
