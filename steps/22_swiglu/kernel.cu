// Step 22: the first GEMM of a gated layer. Its epilogue applies SwiGLU and writes FP8, so the
// hidden layer never leaves the SM in BF16.
//   ./run.sh run 22 --shape 200x256x384:2of5
#include "steps/14_grouped_contiguous/block_scales.cuh"
#include "steps/22_swiglu/hidden.cuh"
#include "steps/22_swiglu/swiglu.cuh"
#include "steps/options/any_layout.cuh"
#include "steps/options/prefix_sums.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kWidth = 2048;  // of the hidden layer. B has twice as many rows
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kStages = 4;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 2;
constexpr int kHasGroups = 1;  // each begins where a tile does

constexpr int kN = 2 * kWidth;
constexpr int kBlockN = kGatedColumns;
constexpr Tiling kTiling = {kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks};

using Weights = GateAndUp<kWidth>;
using Recipe = Gated<BlockScales<kTiling, kN, kTiling.unroll, Weights>>;
using Shape = Extents<kArgument, kN, kK, Recipe::kBlockK>;
using Layout = Nth<kHasGroups, Dense<kTiling, Shape>, PrefixSums<kTiling, Shape, kBlockM>>::Type;
using Epilogue = SwiGlu<Quantize<kWidth>>;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales, Shape shape,
         Hidden<kWidth> hidden, const int* group_ends, int groups) {
  Loop::run(a_map, Weights{b_map}, {shape, group_ends, groups}, {{a_scales_map, b_scales, shape.n}},
            hidden);
}
