// Step 24: the second GEMM of an expert layer. Its weights do not depend on the first GEMM, so it
// fills its ring with them while that one is still running.
//   ./run.sh run 24 --shape 200x256x384:2of5
#include "steps/14_grouped_contiguous/store.cuh"
#include "steps/23_gather/gather.cuh"
#include "steps/23_gather/narrow.cuh"
#include "steps/23_gather/routed.cuh"
#include "steps/23_gather/turned.cuh"
#include "steps/24_experts/down.cuh"
#include "steps/options/any_layout.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kWidth = 2048;
constexpr int kN = 4096;
constexpr int kBlockM = 16;   // 8 to 64 in the narrow slot, or 128
constexpr int kBlockN = 256;  // or 128
constexpr int kStages = 4;
constexpr int kBandTiles = 2;
constexpr int kClusterBlocks = 1;
constexpr int kLoadsEarly = 1;

// In a narrow tile, the helpers load A, and only they must wait for it. A tall one leaves A to TMA.
constexpr bool kIsNarrow = kBlockM <= kMostNarrowRows;
constexpr Tiling kTiling = {.block_m = kBlockM,
                            .block_n = kBlockN,
                            .stages = kStages,
                            .band_tiles = kBandTiles,
                            .cluster_blocks = kClusterBlocks,
                            .is_swapped = kIsNarrow,
                            .loads_early = kIsNarrow && kLoadsEarly != 0};

using Shape = Extents<kArgument, kN, kWidth, kSwizzleBytes>;
using Recipe = Nth<kIsNarrow, BlockScales<kTiling, kN>,
                   Gather<kTiling, Shape, NarrowSlot<kTiling>, HiddenRows<kWidth>, InOrder>>::Type;
using Layout = Routed<kTiling, Shape>;
using Epilogue =
    Nth<kIsNarrow, Store<Layout, kN, kScaleBlock>, Turned<kTiling, StoreRow<kN>>>::Type;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;
[[maybe_unused]] constexpr int kWgmmaN = kScaleBlock;

// A template, so that only the chosen branch has to compile.
template <typename Chosen>
__device__ void run(const ptx::TensorMap& a_map, const ptx::TensorMap& a_scales_map,
                    HiddenRows<kWidth> hidden, const ptx::TensorMap& b_map, const float* b_scales,
                    const ptx::TensorMap& d_map, Destination d, Layout layout) {
  if constexpr (kIsNarrow) {
    Chosen::run(NoMap{}, b_map, layout, {{}, hidden, b_scales}, {static_cast<uint16_t*>(d.values)});
  } else {
    Chosen::run(a_map, b_map, layout, {a_scales_map, b_scales, {}}, {d_map, d, {}});
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, HiddenRows<kWidth> hidden,
         const __grid_constant__ ptx::TensorMap b_map, const float* b_scales,
         const __grid_constant__ ptx::TensorMap d_map, Destination destination,
         const RowTile* tiles) {
  run<Loop>(a_map, a_scales_map, hidden, b_map, b_scales, d_map, destination, Layout(tiles));
}
