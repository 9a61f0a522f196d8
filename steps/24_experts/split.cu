// The first GEMM, for so few tokens that its tiles would leave most SMs with nothing to read. As in
// step 21, a cluster shares a tile's K. Block 0 adds the parts by rank, and only then activates.
#include "steps/22_swiglu/swiglu.cuh"
#include "steps/23_gather/gather.cuh"
#include "steps/23_gather/narrow.cuh"
#include "steps/23_gather/routed.cuh"
#include "steps/23_gather/turned.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kWidth = 256;
constexpr int kK = 7168;
constexpr int kBlockM = 8;
constexpr int kStages = 4;
constexpr int kSplit = 4;

constexpr int kBlockN = kGatedColumns;
constexpr Tiling kTiling = {.block_m = kBlockM,
                            .block_n = kBlockN,
                            .stages = kStages,
                            .band_tiles = 1,
                            .cluster_blocks = 1,
                            .is_swapped = true};
constexpr int kConsumerThreads = kTiling.consumer_warps * kWarpThreads;
static_assert(kSplit >= 2 && kSplit <= kK / kScaleBlock, "each block has a K block");

using Weights = GateAndUp<kWidth>;
using Shape = Extents<kArgument, 2 * kWidth, kK, kSwizzleBytes>;
using Narrow = NarrowSlot<kTiling>;
constexpr int kQuads = Narrow::kRegisters / 4;  // of one part. A st.async moves four registers

// There is a cluster for each tile that there could be, so a block has one job at most.
struct SplitRouted : Routed<kTiling, Shape> {
  using Routed::Routed;

  struct Queue : TileQueue {
    float4 inbox[kSplit - 1][Narrow::kParts * kQuads][kConsumerThreads];
    ptx::Mbarrier delivered;
  };
  struct OfCluster {
    Tiles tiles;

    [[nodiscard]] __device__ bool has(uint32_t block) const { return tiles.has(block / kSplit); }
    [[nodiscard]] __device__ GroupTile tile(uint32_t block) const {
      return tiles.tile(block / kSplit);
    }
  };

  __device__ void init(Queue& queue, int reading_threads) const {
    queue.init(reading_threads);
    ptx::mbarrier_init(queue.delivered, 1);
  }

  __device__ void look_ahead(Queue& queue) const {
    schedule<1>(queue, shape.n, OfCluster{{table}});
  }

  __device__ bool next(Queue& queue, Job& job) {
    const bool has_job = Routed::next(queue, job);
    const int rank = ptx::cluster_ctarank();
    job.first_k_block = rank * shape.k_blocks() / kSplit;
    job.k_blocks = (rank + 1) * shape.k_blocks() / kSplit - job.first_k_block;
    return has_job;
  }
};

struct SumInFirstBlock : Narrow {
  __device__ void multiply(auto& consumer, Job job, Job /*previous*/, auto& epilogue) {
    accumulate(consumer, job);
    auto& queue = consumer.shared.queue;
    if (const int rank = ptx::cluster_ctarank(); rank > 0) {
#pragma unroll
      for (int quad = 0; quad < kParts * kQuads; ++quad) {
        const float* own = &sum[quad / kQuads][quad % kQuads * 4];
        ptx::st_async(&queue.inbox[rank - 1][quad][consumer.thread], queue.delivered, 0, own[0],
                      own[1], own[2], own[3]);
      }
      return;
    }
    if (consumer.thread == 0) ptx::mbarrier_arrive_expect_tx(queue.delivered, sizeof(queue.inbox));
    ptx::mbarrier_wait_cluster(queue.delivered, 0);
#pragma unroll
    for (int quad = 0; quad < kParts * kQuads; ++quad) {
      float* own = &sum[quad / kQuads][quad % kQuads * 4];
      for (const auto& of_rank : queue.inbox) {
        const float4 more = of_rank[quad][consumer.thread];
        own[0] += more.x;
        own[1] += more.y;
        own[2] += more.z;
        own[3] += more.w;
      }
    }
    epilogue.take(sum[0], job, 0);
  }

  __device__ void hand_over(Job job, auto& epilogue) {
    if (ptx::cluster_ctarank() == 0) Narrow::hand_over(job, epilogue);
  }
};

using Recipe = Gather<kTiling, Shape, Gated<SumInFirstBlock>, Tokens<kK>, Weights>;
using Loop = MainLoop<kTiling, SplitRouted, Recipe, SwiGlu<Turned<kTiling, QuantizeRow<kWidth>>>>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(Tokens<kK> tokens, const __grid_constant__ ptx::TensorMap b_map, const float* b_scales,
         Hidden<kWidth> hidden, const RowTile* tiles) {
  Loop::run(NoMap{}, Weights{b_map}, SplitRouted(tiles), {{}, tokens, b_scales}, {hidden});
}
