// Blocks that work together: clusters, a grid-wide barrier, flags, pipelines and dependent launch.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/pipeline>

#include "program.cuh"

namespace cg = cooperative_groups;

constexpr int kCount = 4096;
constexpr int kThreads = 64;

__global__ void __cluster_dims__(2, 2) histogram(const unsigned* in, unsigned* out) {
  __shared__ unsigned bins[kThreads];
  const cg::cluster_group cluster = cg::this_cluster();
  bins[threadIdx.x] = 0;
  if (BUG != 1) cluster.sync();
  for (int i = cg::this_grid().thread_rank(); i < kCount; i += cg::this_grid().size()) {
    // BUG 1: another block's shared memory is used before any cluster barrier
    atomicAdd(cluster.map_shared_rank(bins, in[i] / kThreads % 4) + in[i] % kThreads, 1);
  }
  cluster.sync();
  const unsigned* next = cluster.map_shared_rank(bins, (cluster.block_rank() + 1) % 4);
  // BUG 2: a block exits while another reads its shared memory
  atomicAdd(&out[cluster.block_rank() * kThreads + threadIdx.x], next[threadIdx.x]);
  if (BUG != 2) cluster.sync();
}

__global__ void smooth(unsigned* data, unsigned* scratch) {
  const cg::grid_group grid = cg::this_grid();
  const int i = grid.thread_rank();
  for (int round = 0; round < 3; ++round) {
    // BUG 3: __syncthreads in place of a barrier across the grid
    scratch[i] = data[i] + data[(i + 100) % grid.size()];
    BUG == 3 ? __syncthreads() : grid.sync();
    data[i] = scratch[(i + 7) % grid.size()] / 2;
    grid.sync();
  }
}

// Each block waits for the sum of all blocks before it.
__global__ void chained_scan(const unsigned* in, unsigned* out, unsigned* totals, int* is_ready) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int i = blockIdx.x * 32 + threadIdx.x;
  const unsigned sum = cg::inclusive_scan(warp, in[i]);
  unsigned before = 0;
  if (threadIdx.x == 31) {
    while (blockIdx.x > 0 && Flag(is_ready[blockIdx.x - 1]).load(cuda::memory_order_acquire) == 0)
      __nanosleep(20);
    if (blockIdx.x > 0) before = totals[blockIdx.x - 1];
    // BUG 4: a relaxed flag announces data
    totals[blockIdx.x] = before + sum;
    Flag(is_ready[blockIdx.x])
        .store(1, BUG == 4 ? cuda::memory_order_relaxed : cuda::memory_order_release);
  }
  out[i] = sum + warp.shfl(before, 31);
}

__global__ void pipelined(const unsigned* in, unsigned* out) {
  constexpr int kStages = 2;
  __shared__ alignas(16) unsigned stages[kStages + 1][kThreads];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, kStages> state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  unsigned sum = 0;
  for (int used = 0, fetched = 0; used < 8; ++used) {
    for (; fetched < min(8, used + kStages); ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % kStages], in + fetched * kThreads,
                         cuda::aligned_size_t<16>(sizeof(stages[0])), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    if (BUG == 5) pipeline.consumer_release();
    // BUG 5: a stage of cuda::pipeline is read after its release
    sum = sum * 3 + stages[used % kStages][kThreads - 1 - threadIdx.x];
    if (BUG != 5) pipeline.consumer_release();
  }
  cg::memcpy_async(block, stages[kStages], in, sizeof(stages[0]));
  cg::wait(block);
  if (sum % 3 == 0) sum += cg::reduce(cg::coalesced_threads(), 0U, cg::plus<unsigned>());
  out[threadIdx.x] = sum + stages[kStages][threadIdx.x ^ 33] + __syncthreads_count(sum % 2);
}

__global__ void produce(const unsigned* in, unsigned* middle) {
  cudaTriggerProgrammaticLaunchCompletion();
  middle[threadIdx.x] = in[threadIdx.x] * 5;
}

__global__ void consume(const unsigned* in, const unsigned* middle, unsigned* out) {
  const unsigned early = in[threadIdx.x];
  if (BUG != 6) cudaGridDependencySynchronize();
  // BUG 6: a dependent launch does not wait for the kernel before
  out[threadIdx.x] = early + middle[threadIdx.x];
}

// Groups that are wider than a warp, and narrower.
__global__ void odd_groups(const unsigned* in, unsigned* out) {
  const auto pair = cg::tiled_partition<64>(cg::this_thread_block());
  unsigned sum = cg::reduce(pair, in[threadIdx.x], cg::plus<unsigned>());
  sum += cg::inclusive_scan(pair, in[threadIdx.x]) + pair.shfl(sum + threadIdx.x, 40);
  const auto third = cg::labeled_partition(cg::tiled_partition<32>(pair), threadIdx.x % 3);
  out[threadIdx.x] = sum + cg::reduce(third, sum, cg::bit_xor<unsigned>());
}

int main() {
  auto* in = managed<unsigned>(kCount);
  for (int i = 0; i < kCount; ++i) in[i] = random_bits() >> 8;
  const auto fresh = [] { return managed<unsigned>(kCount); };

  auto* out = fresh();
  histogram<<<dim3(2, 2, 2), kThreads>>>(in, out);
  report("histogram", out, kCount);

  auto* scratch = fresh();
  void* arguments[] = {&out, &scratch};
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(smooth), 6, kThreads, arguments));
  report("smooth", out, kCount);

  chained_scan<<<20, 32>>>(in, out, fresh(), managed<int>(20));
  report("chained scan", out, kCount);

  pipelined<<<1, kThreads>>>(in, out);
  report("pipelined", out, kCount);

  cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, kThreads, 0, nullptr, &attribute, 1};
  produce<<<1, kThreads>>>(in, scratch);
  CHECK(cudaLaunchKernelEx(&config, consume, in, scratch, out));
  report("dependent", out, kCount);

  odd_groups<<<1, 128>>>(in, out);
  report("odd groups", out, kCount);
}
