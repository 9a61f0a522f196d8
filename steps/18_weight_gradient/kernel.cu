// Step 18: a scale for each row of A and of B, FP32 sums added to D, and groups along K.
//   ./run.sh run 18 --shape 256x256x512 --groups 512,0,130
#include "steps/18_weight_gradient/k_groups.cuh"
#include "steps/18_weight_gradient/outbox.cuh"
#include "steps/18_weight_gradient/token_scales.cuh"
#include "steps/options/extents.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kBlockN = 128;
constexpr int kStages = 5;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 2;
constexpr int kStagingBoxes = 3;
constexpr int kSendInterval = 8;  // K blocks from one box of the last tile to the next
constexpr int kPrefetchD = 0;     // 1 asks L2 for a tile of D before the sums arrive

constexpr int kProducerRegisters = kTwoConsumers.producer;
constexpr int kConsumerRegisters = kTwoConsumers.consumer;
constexpr RegisterBudget kTrade = {kProducerRegisters, kConsumerRegisters};
constexpr int kUnroll = 8;
constexpr Tiling kTiling = {kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks, kUnroll, kTrade};

using Recipe = TokenScales<kTiling>;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using Layout = KGroups<kTiling, Shape>;
using Epilogue = AddToD<kTiling, kM, kStagingBoxes, kSendInterval, kPrefetchD != 0>;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map,
         const __grid_constant__ ptx::TensorMap b_scales_map,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, const int* group_ks,
         int groups) {
  Loop::run(a_map, b_map, {shape, group_ks, groups}, {a_scales_map, b_scales_map},
            {d_map, shape.m});
}
