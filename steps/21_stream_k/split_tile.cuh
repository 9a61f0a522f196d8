// A cluster shares one tile of D. The layout gives each block a range of K, and the recipe adds up
// what they found.
#pragma once

#include "steps/08_tma_store/staging.cuh"
#include "steps/11_rasterization/scheduler.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"

template <Tiling kTiling, typename Shape, int kSplit>
struct SplitTile {
  static_assert(kSplit <= 8, "a cluster has at most 8 blocks");
  static_assert(kTiling.cluster_blocks == 1, "the blocks have no load in common to multicast");

  static constexpr bool kHasPadding = false;
  struct Queue {
    ptx::Mbarrier finished;  // no warp of the cluster needs its ring any more
    ptx::Mbarrier delivered[kTiling.consumer_warps];  // the other blocks' sums for this warp
  };

  Shape shape;
  const int* group_table;  // as in the dense layout, these two go unused
  int groups;
  bool has_had_job = false;

  __device__ void init(Queue& queue, int /*reading_threads*/) const {
    ptx::mbarrier_init(queue.finished, kSplit * kTiling.consumer_warps);
    for (ptx::Mbarrier& barrier : queue.delivered) ptx::mbarrier_init(barrier, 1);
  }
  __device__ void look_ahead(Queue& /*queue*/) const {}

  __device__ bool next(Queue& /*queue*/, Job& job) {
    if (has_had_job) return false;
    has_had_job = true;
    using Scheduler = TileScheduler<kTiling.block_m, kTiling.block_n, kTiling.band_tiles>;
    Scheduler(shape.m, shape.n, blockIdx.x / kSplit).next(job);
    const int rank = ptx::cluster_ctarank();
    job.first_k_block = rank * shape.k_blocks() / kSplit;
    job.k_blocks = (rank + 1) * shape.k_blocks() / kSplit - job.first_k_block;
    job.group = 0;
    job.rows = kTiling.block_m;
    job.b_row = job.peer_b_row = job.column;
    job.a_scales = {job.first_k_block, job.row};
    return true;
  }

  static __device__ void store(auto& staging, const float* sum, auto d, Tile at, int /*rows*/) {
    staging.store(sum, d.map, at.row, at.column);
  }
};

// The tile is cut into slices of columns, and block r adds up and stores slice r. Its inbox is its
// ring, which has nothing else to hold by then.
//
//     block 0   [ 0 | 1 | 2 ]  \      block 0   [ 0 ] + [ 0 ] + [ 0 ]
//     block 1   [ 0 | 1 | 2 ]   >     block 1   [ 1 ] + [ 1 ] + [ 1 ]
//     block 2   [ 0 | 1 | 2 ]  /      block 2   [ 2 ] + [ 2 ] + [ 2 ]
template <Tiling kTiling, typename Recipe, int kSplit>
struct SumOverCluster : Recipe {
  // Slices are as narrow as a staging tile allows. The last may overlap the one before it.
  static constexpr int kNarrowest = StagingTile<kWarpRows>::kStmatrixColumns;
  static constexpr int kSliceColumns = ceil_div(kTiling.block_n, kSplit* kNarrowest) * kNarrowest;
  static constexpr int kSlices = ceil_div(kTiling.block_n, kSliceColumns);
  static constexpr int kRegisters = kSliceColumns / 2;

  static constexpr int kQuad = 4;  // the registers that one st.async moves
  struct alignas(kChunkBytes) Quad {
    float values[kQuad];
  };
  using Slice = Quad[kRegisters / kQuad][kWarpThreads];  // of one warp
  using Inbox = Slice[kSplit];

  // In the epilogue's place while the sums are not yet whole.
  struct KeepSums {
    __device__ void take(auto& /*sum*/, Job /*job*/, int /*column*/) const {}
  };

  __device__ void multiply(auto& consumer, Job job, Job previous, auto& epilogue) {
    KeepSums keep;
    if (job.k_blocks > 0) Recipe::multiply(consumer, job, previous, keep);

    auto& shared = consumer.shared;
    static_assert(sizeof(Inbox[kTiling.consumer_warps]) <= sizeof(shared.a) + sizeof(shared.b),
                  "the ring must have room for the slices");
    Inbox& inbox = reinterpret_cast<Inbox*>(&shared)[consumer.warp];
    ptx::Mbarrier& delivered = shared.queue.delivered[consumer.warp];
    const int rank = ptx::cluster_ctarank();
    const int lane = consumer.thread % kWarpThreads;

    if (lane < kSplit) ptx::mbarrier_arrive_cluster(shared.queue.finished, lane);
    ptx::mbarrier_wait(shared.queue.finished, 0);
    send(inbox[rank], delivered, rank, lane);
    if (rank >= kSlices) return;

    if (lane == 0) ptx::mbarrier_arrive_expect_tx(delivered, (kSplit - 1) * sizeof(Slice));
    ptx::mbarrier_wait_cluster(delivered, 0);
    // In the order of the ranks, and not of arrival: the bits are the same in every run.
    float total[kRegisters] = {};
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) {
      for (const Slice& slice : inbox) total[i] += slice[i / kQuad][lane].values[i % kQuad];
    }
    epilogue.take(total, job, first_column(rank));
  }

  __device__ void hand_over(Job /*job*/, auto& /*epilogue*/) const {}

  static __device__ int first_column(int slice) {
    return min(slice * kSliceColumns, kTiling.block_n - kSliceColumns);
  }

  // `slot` is this block's place in any block's inbox.
  __device__ void send(Slice& slot, ptx::Mbarrier& delivered, int rank, int lane) const {
    constexpr int kPartRegisters = Recipe::kWgmmaN / 2;
#pragma unroll
    for (int owner = 0; owner < kSlices; ++owner) {
#pragma unroll
      for (int i = 0; i < kRegisters; i += kQuad) {
        const int first = first_column(owner) / 2 + i;
        const float* sum = &this->sum[first / kPartRegisters][first % kPartRegisters];
        Quad& quad = slot[i / kQuad][lane];
        if (owner == rank) {
          quad = {sum[0], sum[1], sum[2], sum[3]};
        } else {
          ptx::st_async(&quad, delivered, owner, sum[0], sum[1], sum[2], sum[3]);
        }
      }
    }
  }
};
