// Step 18's kernel, for groups that are packed as DeepGEMM's callers have them.
#include "steps/18_weight_gradient/outbox.cuh"
#include "steps/18_weight_gradient/token_scales.cuh"
#include "steps/options/extents.cuh"
#include "steps/options/packed_groups.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = kArgument;
constexpr int kBlockM = 128;
constexpr int kBlockN = 128;
constexpr int kStages = 5;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 2;
constexpr int kStagingBoxes = 3;
constexpr int kSendInterval = 8;
constexpr int kUnroll = 8;

constexpr Tiling kTiling = {kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks, kUnroll};

using Recipe = TokenScales<kTiling>;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using Layout = PackedGroups<kTiling, Shape>;
using Epilogue = AddToD<kTiling, kM, kStagingBoxes, kSendInterval, false>;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map,
         const __grid_constant__ ptx::TensorMap b_scales_map,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, const int* group_ks, int groups,
         const uint8_t* a, const uint8_t* b, uint8_t* workspace) {
  const uint64_t to_first_map = -reinterpret_cast<uint64_t>(workspace) % sizeof(ptx::TensorMap);
  auto* const maps =
      reinterpret_cast<ptx::TensorMap*>(workspace + to_first_map) + blockIdx.x * 2 * Layout::kSlots;
  Loop::run(PackedMap{maps}, PackedMap{maps + 1},
            {shape, group_ks, groups, {a_map, a}, {b_map, b}, maps}, {a_scales_map, b_scales_map},
            {d_map, shape.m});
}
