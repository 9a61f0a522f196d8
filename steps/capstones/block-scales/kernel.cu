// TODO: a warp-specialized GEMM with block scales, from E4M3 to BF16.
//
// Include "common/ptx/ptx.cuh", which has a wrapper for each instruction, and nothing of the steps.
// The launch reads these from your file:
//
//   constexpr int kBlockM, kBlockN   your tile. There is a block for each, and you number them
//   constexpr int kBlockK            128
//   constexpr int kThreads           of a block
//   struct SharedStorage             which ptx::shared_storage<SharedStorage>() returns
//
// The boxes of A and B are kBlockM or kBlockN rows of 128 bytes, with the swizzle of 128 bytes.
// A's scales are a matrix with a row for each K block, and a box is kBlockM floats of one such row.
// B's scale for a column and a K block is b_scales[column / 128 * k_blocks + k_block].
//
//   extern "C" __global__ void __launch_bounds__(kThreads, 1)
//       gemm(const __grid_constant__ ptx::TensorMap a_map,
//            const __grid_constant__ ptx::TensorMap b_map,
//            const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
//            uint16_t* d, int m, int n, int k)
