// The example of docs/contribute/adding-a-step.md: step 19 with a ReLU in its epilogue.
//   ./run.sh run 19 --kernel steps/example_relu/kernel.cu --activation relu
#include "relu.cuh"
#include "steps/14_grouped_contiguous/store.cuh"
#include "steps/19_bf16/bf16.cuh"
#include "steps/options/any_layout.cuh"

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
constexpr int kLayout = 0;        // 0 dense, 1 contiguous, 2 masked
constexpr int kLoadedRows = 128;  // of A's tile: fewer than kBlockM if A has no more
constexpr int kLateStore = 1;     // 1: the last of several rounds is stored under the next wgmma

constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr int kProducerRegisters = kBudget.producer;
constexpr int kConsumerRegisters = kBudget.consumer;
constexpr RegisterBudget kTrade = {kProducerRegisters, kConsumerRegisters};
constexpr int kUnroll = 4;
constexpr Tiling kTiling = {kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks, kUnroll, kTrade};

using Recipe = Bf16<kTiling, kLoadedRows, kStagingColumns, kLateStore != 0>;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using Layout = AnyLayout<kLayout, kTiling, Shape>;
using Epilogue = WithRelu<Store<Layout, kN, kStagingColumns>>;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;
[[maybe_unused]] constexpr int kWgmmaN = Recipe::kWgmmaN;
static_assert(StagingTile<kStagingColumns>::kBoxColumns == StagingTile<kWgmmaN>::kBoxColumns,
              "a round is made of the tile's boxes");

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, Destination destination,
         const int* group_table, int groups) {
  Loop::run(a_map, b_map, {shape, group_table, groups}, {}, {d_map, destination, shape.n});
}
