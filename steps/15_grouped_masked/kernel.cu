// Step 15: only the GPU knows how many rows each group has, so one launch serves for any counts.
//   ./run.sh run 15 --shape 256x256x512 --groups 130,0,1,256
#include "steps/14_grouped_contiguous/block_scales.cuh"
#include "steps/14_grouped_contiguous/store.cuh"
#include "steps/15_grouped_masked/masked.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kBlockN = 256;
constexpr int kStages = 4;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 2;
constexpr int kStagingColumns = 128;
constexpr int kParts = ceil_div(kBlockN, kScaleBlock);

constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr int kProducerRegisters = kBudget.producer;
constexpr int kConsumerRegisters = kBudget.consumer;
constexpr RegisterBudget kTrade = {kProducerRegisters, kConsumerRegisters};
constexpr int kUnroll = 4;
constexpr int kConsumerUnroll = kBlockM <= 2 * kWgmmaM ? kUnroll : 1;  // 3 consumers would spill
constexpr Tiling kTiling = {kBlockM,        kBlockN, kStages, kBandTiles,
                            kClusterBlocks, kUnroll, kTrade,  kParts};

using Recipe = BlockScales<kTiling, kN, kConsumerUnroll>;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using Layout = Masked<kTiling, Shape>;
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
         const int* counts, int groups) {
  Loop::run(a_map, b_map, {shape, counts, groups}, {a_scales_map, b_scales, shape.n},
            {d_map, destination, shape.n});
}
