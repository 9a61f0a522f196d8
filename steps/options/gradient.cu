// The library's weight gradient in 16 bits: step 18's layout and epilogue with step 19's recipe.
#include "steps/18_weight_gradient/outbox.cuh"
#include "steps/19_bf16/bf16.cuh"
#include "steps/19_bf16/transposed.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kM = kArgument;
constexpr int kN = 4096;
constexpr int kK = 4096;
constexpr int kBlockM = 128;
constexpr int kBlockN = 256;
constexpr int kStages = 4;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 2;
constexpr int kStagingBoxes = 2;
constexpr int kTransposedA = 0;  // 1 if M is the fast index
constexpr int kTransposedB = 0;  // 1 if N is
constexpr int kIsFp16 = 0;
constexpr int kLoadedRows = 128;

constexpr Tiling kTiling = {kBlockM, kBlockN, kStages, kBandTiles, kClusterBlocks};

// This recipe gives the epilogue no turn in its K loop, so a tile's boxes all leave at its end.
struct AddAtOnce : AddToD<kTiling, kM, kStagingBoxes, 0, false> {
  using AddToD::AddToD;

  __device__ void take(float (&sum)[kBlockN / 2], Job job, int column) {
    AddToD::take(sum, job, column);
    catch_up();
  }
};

using Recipe =
    Bf16<kTiling, kLoadedRows, kBlockN, false, AnyMajor<kIsFp16, kTransposedA, kTransposedB>>;
using Shape = Extents<kM, kN, kK, Recipe::kBlockK>;

// Groups are padded to 128 of K, which are two of this recipe's K blocks.
struct Layout : KGroups<kTiling, Shape> {
  using KGroups::KGroups;

  __device__ bool next(Queue& queue, Job& job) {
    if (!KGroups::next(queue, job)) return false;
    job.first_k_block *= kScaleBlock / Recipe::kBlockK;
    job.k_blocks *= kScaleBlock / Recipe::kBlockK;
    return true;
  }
};

using Loop = MainLoop<kTiling, Layout, Recipe, AddAtOnce>;

// What the launch reads back.
using SharedStorage = Loop::Storage;
constexpr int kThreads = kTiling.threads;
[[maybe_unused]] constexpr int kBlockK = Recipe::kBlockK;

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    gemm(const __grid_constant__ ptx::TensorMap a_map, const __grid_constant__ ptx::TensorMap b_map,
         const __grid_constant__ ptx::TensorMap d_map, Shape shape, const int* group_ks,
         int groups) {
  Loop::run(operand_map<kTransposedA, kBlockM>(a_map, shape.m, shape.k),
            operand_map<kTransposedB, kBlockN / kClusterBlocks>(b_map, shape.n, shape.k),
            {shape, group_ks, groups}, {}, {d_map, shape.m});
}
