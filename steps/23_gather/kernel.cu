// Step 23: the first GEMM of an expert layer loads each expert's tokens from where they lie. If an
// expert has few, they take wgmma's narrow slot.
//   ./run.sh run 23 --shape 200x256x384:2of5
#include "steps/22_swiglu/swiglu.cuh"
#include "steps/23_gather/gather.cuh"
#include "steps/23_gather/narrow.cuh"
#include "steps/23_gather/routed.cuh"
#include "steps/23_gather/turned.cuh"
#include "steps/options/any_layout.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kWidth = 2048;
constexpr int kK = 4096;
constexpr int kBlockM = 128;  // or 8 to 64, in the narrow slot
constexpr int kStages = 4;
constexpr int kBandTiles = 8;
constexpr int kClusterBlocks = 1;
constexpr int kConsumerUnroll = 2;

constexpr int kN = 2 * kWidth;
constexpr int kBlockN = kGatedColumns;
constexpr bool kIsNarrow = kBlockM <= kMostNarrowRows;
constexpr Tiling kTiling = {.block_m = kBlockM,
                            .block_n = kBlockN,
                            .stages = kStages,
                            .band_tiles = kBandTiles,
                            .cluster_blocks = kClusterBlocks,
                            .is_swapped = kIsNarrow};

using Weights = GateAndUp<kWidth>;
using Shape = Extents<kArgument, kN, kK, kSwizzleBytes>;
using Arithmetic = Nth<kIsNarrow, BlockSums<kTiling, kConsumerUnroll>, NarrowSlot<kTiling>>::Type;
using Recipe = Gather<kTiling, Shape, Gated<Arithmetic>, Tokens<kK>, Weights>;
using Layout = Routed<kTiling, Shape>;
using Output = Nth<kIsNarrow, Quantize<kWidth>, Turned<kTiling, QuantizeRow<kWidth>>>::Type;
using Loop = MainLoop<kTiling, Layout, Recipe, SwiGlu<Output>>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(Tokens<kK> tokens, const __grid_constant__ ptx::TensorMap b_map, const float* b_scales,
         Hidden<kWidth> hidden, const RowTile* tiles) {
  Loop::run(NoMap{}, Weights{b_map}, Layout(tiles), {{}, tokens, b_scales}, {hidden});
}
