// The library's kernel for masked groups. A tile that just fills a wave for the expected counts
// needs another wave for one row more, and only the GPU knows the true ones. So this kernel holds
// step 15's main loop for several widths of tile, and chooses one when it has read the counts.
//   ./run.sh run 15 --kernel steps/options/any_width.cu --set kWidths=5,kBlockM=128,kBlockN=256
#include "steps/14_grouped_contiguous/block_scales.cuh"
#include "steps/14_grouped_contiguous/store.cuh"
#include "steps/15_grouped_masked/masked.cuh"
#include "steps/options/widths.h"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 1;
constexpr int kIsFp16 = 0;
constexpr int kWidths = 5;
// These are the widest tile's. The others' follow from them.
constexpr int kBlockN = 256;
constexpr int kStages = 4;
constexpr int kStagingColumns = 128;
constexpr int kParts = ceil_div(kBlockN, kScaleBlock);

constexpr int kBlockK = kSwizzleBytes;
using Shape = Extents<kM, kN, kK, kBlockK>;

__device__ constexpr int width(int index) { return NthWidth{kBlockM, kBlockN, index}.block_n; }
static_assert(width(kWidths - 1) > 0, "the widest tile leaves room for so many widths");

// All that an SM has. Each loop lays it out in its own way.
struct SharedStorage {
  alignas(1024) uint8_t bytes[227 * 1024];
};

// A narrow tile gets as many bytes of B in flight as the widest, if they fit. A wide one is
// fastest with the widest's few stages.
__device__ constexpr int wanted_stages(int block_n) {
  return block_n > kScaleBlock ? kStages : kStages * kBlockN / block_n;
}

template <int kIndex, int kRing = wanted_stages(width(kIndex))>
__device__ auto loop_for() {
  constexpr NthWidth kWidth = {kBlockM, kBlockN, kIndex};
  constexpr Tiling kTiling = {.block_m = kBlockM,
                              .block_n = kWidth.block_n,
                              .stages = kRing,
                              .band_tiles = kBandTiles,
                              .cluster_blocks = kClusterBlocks,
                              .parts = kIndex == 0 ? kParts : kWidth.parts};
  constexpr int kStaging = kIndex == 0 ? kStagingColumns : kWidth.block_n / kWidth.parts;
  using Layout = Masked<kTiling, Shape>;
  using Loop =
      MainLoop<kTiling, Layout, BlockScales<kTiling, kN>, Store<Layout, kN, kStaging, kIsFp16>>;
  if constexpr (sizeof(typename Loop::Storage) <= sizeof(SharedStorage)) {
    return Loop();
  } else {
    return loop_for<kIndex, kRing - 1>();
  }
}

// The time for so many rows of tiles, in no particular unit.
__device__ inline float cost(int tiles_down, int n, int block_n) {
  constexpr int kColumnsForA = 24;    // a tile's rows of A cost as much as so many of its columns
  constexpr float kIdleShare = 0.75;  // an idle SM saves little: only its power goes to the others
  const uint32_t tiles = tiles_down * ceil_div(n, block_n);
  const auto places = static_cast<float>((tiles + gridDim.x - 1) / gridDim.x * gridDim.x);
  return static_cast<float>(block_n + kColumnsForA) *
         (kIdleShare * places + (1 - kIdleShare) * static_cast<float>(tiles));
}

// Every thread of every block works this out for itself, so they agree without a word.
__device__ inline int best_width(Shape shape, const int* counts, int groups) {
  ptx::griddepcontrol_wait();
  int tiles_down = 0;
  for (int group = 0; group < groups; ++group) {
    const int rows = counts == nullptr ? shape.m : min(max(counts[group], 0), shape.m);
    tiles_down += ceil_div(rows, kBlockM);
  }
  const auto time = [&](int index) { return cost(tiles_down, shape.n, width(index)); };
  int best = 0;
#pragma unroll
  for (int index = 1; index < kWidths; ++index) {
    if (time(index) < time(best)) best = index;
  }
  return best;
}

// A box belongs to its map, so each width has a map of its own for B and for D.
struct Maps {
  ptx::TensorMap of_width[kWidths];
};

// Runs the loop of this index. Across a call, ptxas would serialize the wgmmas.
template <int kIndex = 0>
__device__ __forceinline__ void run(int index, const ptx::TensorMap& a_map, const Maps& b_maps,
                                    const ptx::TensorMap& a_scales_map, const float* b_scales,
                                    const Maps& d_maps, Shape shape, Destination destination,
                                    const int* counts, int groups) {
  if constexpr (kIndex + 1 < kWidths) {
    if (index != kIndex) {
      return run<kIndex + 1>(index, a_map, b_maps, a_scales_map, b_scales, d_maps, shape,
                             destination, counts, groups);
    }
  }
  loop_for<kIndex>().run(a_map, b_maps.of_width[kIndex], {shape, counts, groups},
                         {a_scales_map, b_scales, shape.n},
                         {d_maps.of_width[kIndex], destination, shape.n});
}

// What the launch reads back.
constexpr int kThreads = Tiling{kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks}.threads;
[[maybe_unused]] constexpr int kWgmmaN = kBlockN / kParts;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ Maps b_maps,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
         const __grid_constant__ Maps d_maps, Shape shape, Destination destination,
         const int* counts, int groups) {
  // The maps arrive while the counts do.
  if (threadIdx.x == 0) {
    ptx::prefetch_tensormap(a_map);
    ptx::prefetch_tensormap(a_scales_map);
    for (const ptx::TensorMap& b_map : b_maps.of_width) ptx::prefetch_tensormap(b_map);
  }
  const int index = ptx::warp_uniform(best_width(shape, counts, groups));
  run(index, a_map, b_maps, a_scales_map, b_scales, d_maps, shape, destination, counts, groups);
}
