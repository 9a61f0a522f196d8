// Step 21: when there are too few large tiles for the SMs, a cluster shares each one, and splits K.
//   ./run.sh run 21 --shape 256x256x2048
#include "steps/14_grouped_contiguous/block_scales.cuh"
#include "steps/14_grouped_contiguous/store.cuh"
#include "steps/21_stream_k/split_tile.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 512;
constexpr int kK = 7168;
constexpr int kBlockM = 128;
constexpr int kBlockN = 128;
constexpr int kSplit = 2;
constexpr int kStages = 6;
constexpr int kStagingColumns = 64;
constexpr int kParts = ceil_div(kBlockN, kScaleBlock);

constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 1;  // that share a tile of B
constexpr int kUnroll = 4;
constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr Tiling kTiling = {kBlockM,        kBlockN, kStages, kBandTiles,
                            kClusterBlocks, kUnroll, kBudget, kParts};

using Recipe = SumOverCluster<kTiling, BlockScales<kTiling, kN>, kSplit>;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using Layout = SplitTile<kTiling, Shape, kSplit>;
using Epilogue = Store<Layout, kN, kStagingColumns>;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;
[[maybe_unused]] constexpr int kWgmmaN = Recipe::kWgmmaN;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, Destination destination,
         const int* group_table, int groups) {
  Loop::run(a_map, b_map, {shape, group_table, groups}, {{a_scales_map, b_scales, shape.n}},
            {d_map, destination, shape.n});
}
