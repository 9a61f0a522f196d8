// The library's kernel: the main loop of steps 14, 15, 19 and 21, with every choice as a constant.
#include "steps/14_grouped_contiguous/block_scales.cuh"
#include "steps/19_bf16/bf16.cuh"
#include "steps/21_stream_k/split_tile.cuh"
#include "steps/options/any_layout.cuh"
#include "steps/options/epilogues.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kBlockN = 256;
constexpr int kStages = 4;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 1;
constexpr int kStagingColumns = 128;
constexpr int kSplit = 0;         // 0 for whole tiles, as in all steps but 21
constexpr int kLayout = 0;        // 0 dense, 1 contiguous, 2 masked
constexpr int kInputBytes = 1;    // 1 for E4M3 with block scales, 2 for BF16
constexpr int kOutputBytes = 2;   // 2 for BF16, 4 for FP32
constexpr int kBiasBytes = 0;     // the same, or 0 for none
constexpr int kLoadedRows = 128;  // only for BF16

constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr int kProducerRegisters = kBudget.producer;
constexpr int kConsumerRegisters = kBudget.consumer;
constexpr RegisterBudget kTrade = {kProducerRegisters, kConsumerRegisters};
constexpr int kUnroll = 4;
constexpr int kConsumerUnroll = kBlockM <= 2 * kWgmmaM ? kUnroll : 1;  // 3 consumers would spill
constexpr Tiling kTiling = {kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks, kUnroll, kTrade};

using Arithmetic = Nth<kInputBytes - 1, BlockScales<kTiling, kN, kConsumerUnroll>,
                       Bf16<kTiling, kLoadedRows, kStagingColumns, true>>::Type;
using Recipe = Nth<kSplit != 0, Arithmetic, SumOverCluster<kTiling, Arithmetic, kSplit>>::Type;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using WholeTiles = AnyLayout<kLayout, kTiling, Shape>;
using Layout = Nth<kSplit != 0, WholeTiles, SplitTile<kTiling, Shape, kSplit>>::Type;
using StoreBf16 = Store<Layout, kN, kStagingColumns>;
using Output = Nth<kOutputBytes == sizeof(float), StoreBf16, StoreFp32<StoreBf16, kN>>::Type;
using Loop = MainLoop<kTiling, Layout, Recipe, WithBias<Output, kN, kBiasBytes>>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;
[[maybe_unused]] constexpr int kWgmmaN = Recipe::kWgmmaN;

template <typename Chosen>
__device__ Chosen make_recipe(const ptx::TensorMap& a_scales_map, const float* b_scales,
                              Shape shape) {
  if constexpr (Chosen::kHelpers > 0) {
    return {a_scales_map, b_scales, shape.n};
  } else {
    return {};
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, Destination destination,
         const int* group_table, int groups) {
  Loop::run(a_map, b_map, {shape, group_table, groups},
            {make_recipe<Arithmetic>(a_scales_map, b_scales, shape)},
            {d_map, destination, shape.n});
}
