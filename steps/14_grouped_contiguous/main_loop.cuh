// Step 13's kernel, written once. It knows the ring, its barriers and the roles of the warps. All
// else it asks of three policies:
//
//   Layout     which tile comes next, and where its operands are    dense.cuh, contiguous.cuh
//   Recipe     what else a stage holds, and the arithmetic over K   block_scales.cuh
//   Epilogue   what happens to a finished sum                       store.cuh
//
// docs/contribute/adding-a-step.md lists what each of them must have.
#pragma once

#include "steps/03_wgmma/layout.cuh"
#include "steps/05_pipeline/pipeline.cuh"
#include "steps/06_warp_specialization/registers.h"

// The sizes that the loop and its policies share.
struct Tiling {
  int block_m;
  int block_n;
  int stages;
  int band_tiles;
  int cluster_blocks;
  // A loop's own instructions delay the next wgmma, also those of the producer's loops.
  int unroll = 4;
  RegisterBudget registers = block_m <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
  // Registers may have no room for a second sum as wide as the tile. It is then multiplied in
  // parts.
  int parts = block_n <= 2 * kWgmmaM ? 1 : 2;
  // Step 23: two consumers share out the rows of B, and A may have as few as 8.
  bool is_swapped = false;
  // Step 24: TMA and the layout read nothing that the kernel before this one writes.
  bool loads_early = false;

  int consumer_warps = (is_swapped ? 2 * kWgmmaM : block_m) / kWarpRows;
  int threads = consumer_warps * kWarpThreads + kWarpgroupThreads;
};

// A tile of D, and where its operands are. A job lives in registers, so a field that is the same
// in all of a layout's jobs costs nothing.
struct Job : Tile {
  int group;
  int rows;  // only so many of the tile's rows need a result
  // Where the tile of B begins, for this block and for the other one of its cluster.
  int b_row;
  int peer_b_row;
  int first_k_block;
  int k_blocks;
  // Where A's scales for the first K block are, in their matrix with a row for each K block.
  Tile a_scales;
};

// In the place of what a policy does not keep in shared memory.
struct Nothing {};

struct NoChore {
  __device__ void operator()(int /*lane*/) const {}
};

// What a consumer's thread does with the ring.
template <Tiling kTiling, typename Shared>
struct Consumer {
  Shared& shared;
  int thread;
  int warp;
  RingPosition<kTiling.stages> read = {};

  __device__ void wait() const { ptx::mbarrier_wait(shared.full[read.stage], read.parity); }

  // Every producer of the cluster writes into a stage, so each is told.
  __device__ void release(int stage) const {
    if (!ptx::elect_one()) return;
    if constexpr (kTiling.cluster_blocks == 1) {
      ptx::mbarrier_arrive(shared.empty[stage]);
    } else {
      for (int rank = 0; rank < kTiling.cluster_blocks; ++rank) {
        ptx::mbarrier_arrive_cluster(shared.empty[stage], rank);
      }
    }
  }

  // The first of its warpgroup's 64 rows of the tile.
  [[nodiscard]] __device__ int first_row() const { return warp / kWarpgroupWarps * kWgmmaM; }

  // Descriptors, from byte `k` of a stage on. Seen as one tall tile, the ring costs a single
  // addition for each.
  [[nodiscard]] __device__ uint64_t a(int stage, int k) const {
    return shared.a[0].descriptor(stage * kTiling.block_m + first_row(), k);
  }
  [[nodiscard]] __device__ uint64_t b(int stage, int row, int k) const {
    return shared.b[0].descriptor(stage * kTiling.block_n + row, k);
  }
};

template <Tiling kTiling, typename Layout, typename Recipe, typename Epilogue>
class MainLoop {
  static constexpr int kStages = kTiling.stages;
  static constexpr int kClusterBlocks = kTiling.cluster_blocks;
  static constexpr int kConsumerWarps = kTiling.consumer_warps;
  static constexpr int kUnroll = kIsTraced ? 1 : kTiling.unroll;  // marks take registers too
  // The blocks of a cluster mostly need the same tile of B. Each loads a slice for all of them.
  static constexpr int kSliceRows = kTiling.block_n / kClusterBlocks;
  static constexpr uint16_t kAllRanks = (1 << kClusterBlocks) - 1;
  static constexpr int kTmaAlignment = 128;

  static_assert(kTiling.is_swapped || kTiling.block_m % kWgmmaM == 0,
                "each warpgroup multiplies 64 rows");
  static_assert(kStages >= 2, "a consumer waits for the next stage before it releases this one");
  static_assert(kSliceRows % kSwizzleRows == 0, "a slice begins where the swizzle pattern does");

 public:
  struct Storage {
    OperandTile<kTiling.block_m> a[kStages];
    OperandTile<kTiling.block_n> b[kStages];
    typename Epilogue::Staging staging[kConsumerWarps];
    alignas(kTmaAlignment) typename Recipe::AScales a_scales[kStages];
    typename Recipe::BScales b_scales[kStages];
    ptx::Mbarrier full[kStages];   // the stage has landed
    ptx::Mbarrier empty[kStages];  // every consumer warp of the cluster is done with it
    typename Layout::Queue queue;
  };

  // Each thread has its own copy of the layout, and walks through the block's jobs with it. A map
  // is a ptx::TensorMap, or any type with loads of the same names. A spare warp does the chore.
  template <typename Chore = NoChore>
  static __device__ void run(const auto& a_map, const auto& b_map, Layout layout, Recipe recipe,
                             typename Epilogue::Arguments output, Chore chore = {}) {
    auto& shared = ptx::pin_address(ptx::shared_storage<Storage>());
    const int thread = static_cast<int>(threadIdx.x);
    const int warp = ptx::warp_uniform(thread / kWarpThreads);
    const int lane = thread % kWarpThreads;

    if (thread == 0) {
      prefetch_tensormap(a_map);
      prefetch_tensormap(b_map);
      recipe.prefetch();
      if constexpr (requires { output.d_map; }) ptx::prefetch_tensormap(output.d_map);
      for (int stage = 0; stage < kStages; ++stage) {
        ptx::mbarrier_init(shared.full[stage], 1 + Recipe::kHelpers);
        ptx::mbarrier_init(shared.empty[stage], kClusterBlocks * kConsumerWarps);
      }
      layout.init(shared.queue, kConsumerWarps * kWarpThreads + 1 + Recipe::kHelpers);
      ptx::fence_mbarrier_init();
    }
    ptx::cluster_sync_relaxed();

    if (warp >= kConsumerWarps) {
      // The producer. Registers are traded by whole warpgroups, but few of its threads have work.
      ptx::setmaxnreg_dec<kTiling.registers.producer>();
      if constexpr (Recipe::kHelpers == 2 * kWarpThreads) {
        const int helper = (warp - kConsumerWarps) / 2 * kWarpThreads + ptx::fresh_lane();
        if (warp % 2 == 1) recipe.help(shared, layout, helper);
      } else if constexpr (Recipe::kHelpers > 0) {
        const bool helps = warp == kConsumerWarps + 1 && lane < Recipe::kHelpers;
        if (helps) recipe.help(shared, layout, lane);
      }
      if (warp == kConsumerWarps + 2 && lane == 0) layout.look_ahead(shared.queue);
      if (warp == kConsumerWarps + 3) chore(lane);
      if (warp == kConsumerWarps && ptx::elect_one()) produce(shared, a_map, b_map, layout, recipe);
      return;
    }
    ptx::setmaxnreg_inc<kTiling.registers.consumer>();
    consume({shared, thread, warp}, layout, recipe, Epilogue(output, shared.staging[warp], warp));
  }

 private:
  // One thread starts the copies. TMA finds the addresses, swizzles, and pads the edges with zeros.
  static __device__ void produce(Storage& shared, const auto& a_map, const auto& b_map,
                                 Layout layout, const Recipe& recipe) {
    RingPosition<kStages> write;
    for (Job job; layout.next(shared.queue, job);) {
      // Everything before the first load overlaps the end of the kernel before this one.
      if (!kTiling.loads_early) ptx::griddepcontrol_wait();
      ptx::griddepcontrol_launch_dependents();
      if constexpr (requires { &Layout::before_loads; }) layout.before_loads(shared.queue, job);
#pragma unroll kUnroll
      for (int k_block = 0; k_block < job.k_blocks; ++k_block) {
        // The wait is for the lap before this one. On the first lap it returns at once.
        ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
        ptx::Mbarrier& full = shared.full[write.stage];
        const int k = (job.first_k_block + k_block) * Recipe::kBlockK;
        tma_load(&shared.a[write.stage], a_map, k, job.row, full);
        load_b(shared.b[write.stage], b_map, k, job, full);
        recipe.load(shared.a_scales[write.stage], shared.b_scales[write.stage], job, k_block, full);
        // A barrier expects all the bytes that land in its block, whichever block asked for them.
        ptx::mbarrier_arrive_expect_tx(full, Recipe::kStageBytes);
        write.advance();
      }
    }
    // The other block's consumers arrive on our barriers, so ours must stay until they all have.
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::mbarrier_wait(shared.empty[write.stage], write.parity ^ 1);
      write.advance();
    }
  }

  static __device__ void load_b(OperandTile<kTiling.block_n>& tile, const auto& b_map, int k,
                                Job job, ptx::Mbarrier& full) {
    if (kClusterBlocks == 1) return tma_load(&tile, b_map, k, job.b_row, full);
    const int slice = ptx::cluster_ctarank() * kSliceRows;
    const auto load_slice = [&](int b_row, uint16_t ranks) {
      tma_load_multicast(&tile.bytes[slice * kSwizzleBytes], b_map, k, b_row + slice, full, ranks);
    };
    if (job.b_row == job.peer_b_row) {
      load_slice(job.b_row, kAllRanks);
    } else {
      // The peer still gets its slice from here. A block that needed nothing from the other could
      // run ahead, and arrive on the other's barrier a phase too early.
      const int own_rank = 1 << ptx::cluster_ctarank();
      load_slice(job.b_row, own_rank);
      load_slice(job.peer_b_row, kAllRanks ^ own_rank);
    }
  }

  // A recipe holds some of a job's sums back, to hand them over under the next job's first wgmmas.
  static __device__ void consume(Consumer<kTiling, Storage> consumer, Layout layout, Recipe recipe,
                                 Epilogue epilogue) {
    recipe.begin(consumer);
    Job previous = {};
    for (Job job; layout.next(consumer.shared.queue, job); previous = job) {
      if (Layout::kHasPadding && consumer.first_row() >= job.rows) {
        recipe.hand_over(previous, epilogue);
        skip(consumer, job);
      } else {
        recipe.multiply(consumer, job, previous, epilogue);
      }
    }
    recipe.hand_over(previous, epilogue);
    epilogue.finish();  // shared memory must outlive its stores
  }

  // A warpgroup that has no row in a tile leaves the tensor cores, and their power, to the others.
  static __device__ void skip(Consumer<kTiling, Storage>& consumer, Job job) {
#pragma unroll kUnroll
    for (int k_block = 0; k_block < job.k_blocks; ++k_block) {
      consumer.wait();
      consumer.release(consumer.read.stage);
      consumer.read.advance();
    }
  }
};
