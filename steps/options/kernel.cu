// The library's kernel: the main loop of steps 14, 15, 19 and 21, with every choice as a constant.
#include "steps/19_bf16/bf16.cuh"
#include "steps/19_bf16/transposed.cuh"
#include "steps/21_stream_k/split_tile.cuh"
#include "steps/options/any_layout.cuh"
#include "steps/options/epilogues.cuh"
#include "steps/options/padding.cuh"
#include "steps/options/row_scales.cuh"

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
constexpr int kParts = ceil_div(kBlockN, kScaleBlock);
constexpr int kSplit = 0;          // 0 for whole tiles, as in all steps but 21
constexpr int kLayout = 0;         // 0 dense, 1 contiguous, 2 masked
constexpr int kAlignment = 0;      // of contiguous groups that prefix sums describe, or else 0
constexpr int kClearsPadding = 0;  // 1 writes zeros into the padding of contiguous groups
constexpr int kInputBytes = 1;     // 1 for E4M3, 2 for BF16
constexpr int kAScales = 0;        // of E4M3: 0 by blocks, 1 for the matrix, 2 for each row
constexpr int kBScales = 0;
constexpr int kTransposedA = 0;   // of BF16: 1 if M is the fast index
constexpr int kTransposedB = 0;   // 1 if N is
constexpr int kOutputBytes = 2;   // 2 for BF16, 4 for FP32
constexpr int kBiasBytes = 0;     // the same, or 0 for none
constexpr int kIsFp16 = 0;        // 1 if all that has 2 bytes is FP16, and not BF16
constexpr int kLoadedRows = 128;  // not for block scales

constexpr RegisterBudget kBudget = kBlockM <= 2 * kWgmmaM ? kTwoConsumers : kThreeConsumers;
constexpr int kProducerRegisters = kBudget.producer;
constexpr int kConsumerRegisters = kBudget.consumer;
constexpr RegisterBudget kTrade = {kProducerRegisters, kConsumerRegisters};
constexpr int kUnroll = 4;
constexpr int kConsumerUnroll = kBlockM <= 2 * kWgmmaM ? kUnroll : 1;  // 3 consumers would spill
constexpr Tiling kTiling = {kBlockM,        kBlockN, kStages, kBandTiles,
                            kClusterBlocks, kUnroll, kTrade,  kParts};

using Fp8 = Nth<kAScales != 0, BlockScales<kTiling, kN, kConsumerUnroll>,
                Promoted<kTiling, kLoadedRows, kConsumerUnroll>>::Type;
using Operands = Nth<kIsFp16 + kTransposedA + kTransposedB != 0, KMajor,
                     AnyMajor<kIsFp16, kTransposedA, kTransposedB>>::Type;
using Arithmetic =
    Nth<kInputBytes - 1, Fp8, Bf16<kTiling, kLoadedRows, kStagingColumns, true, Operands>>::Type;
using Recipe = Nth<kSplit != 0, Arithmetic, SumOverCluster<kTiling, Arithmetic, kSplit>>::Type;

using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;
using WholeTiles = Nth<kAlignment != 0, AnyLayout<kLayout, kTiling, Shape>,
                       PrefixSums<kTiling, Shape, kAlignment>>::Type;
using Layout = Nth<kSplit != 0, WholeTiles, SplitTile<kTiling, Shape, kSplit>>::Type;

using Store16 = Store<Layout, kN, kStagingColumns, kIsFp16>;
using Output = Nth<kOutputBytes == sizeof(float), Store16, StoreFp32<Store16, kN>>::Type;
using Biased = WithBias<Output, kN, kBiasBytes, kIsFp16>;
using Scaled =
    WithRowScales<Biased, OperandScales<kM, kAScales == 2>, OperandScales<kN, kBScales == 2>>;
using Epilogue = Nth<kAScales != 0, Biased, Scaled>::Type;
using Loop = MainLoop<kTiling, Layout, Recipe, Epilogue>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;
[[maybe_unused]] constexpr int kWgmmaN = Recipe::kWgmmaN;

struct RowScaleArguments {
  const float* a_scales;
  int a_group_stride;  // from one group's scales to the next one's
  int b_group_stride;
};

template <typename Chosen>
__device__ Chosen make_recipe(const ptx::TensorMap& a_scales_map, const float* b_scales,
                              Shape shape) {
  if constexpr (kInputBytes == 1 && kAScales == 0) {
    return {a_scales_map, b_scales, shape.n};
  } else {
    return {};
  }
}

template <typename Chosen>
__device__ typename Chosen::Arguments make_output(Biased::Arguments d, const float* b_scales,
                                                  Shape shape, RowScaleArguments rows) {
  if constexpr (kAScales == 0) {
    return d;
  } else {
    return {
        d, {rows.a_scales, rows.a_group_stride, shape.m}, {b_scales, rows.b_group_stride, shape.n}};
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, Destination destination,
         const int* group_table, int groups, RowScaleArguments rows) {
  constexpr int kSliceRows = kBlockN / kClusterBlocks;
  const ClearPadding<kN, kOutputBytes, kAlignment> clear = {
      {destination, shape.n}, group_table, groups};
  Loop::run(operand_map<kTransposedA, kBlockM>(a_map, shape.m, shape.k),
            operand_map<kTransposedB, kSliceRows, kLayout != 0>(b_map, shape.n, shape.k),
            {shape, group_table, groups}, {make_recipe<Arithmetic>(a_scales_map, b_scales, shape)},
            make_output<Epilogue>({d_map, destination, shape.n}, b_scales, shape, rows),
            [&](int lane) {
              if (kClearsPadding != 0) clear(lane);
            });
}
