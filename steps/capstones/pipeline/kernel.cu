// TODO: a pipelined GEMM, D = a_scale * b_scale * A x B^T, from E4M3 to BF16.
//
// Include "common/ptx/ptx.cuh", which has a wrapper for each instruction, and nothing of the steps.
// The launch reads these from your file:
//
//   constexpr int kBlockM, kBlockN   your tile. There is a block for each, and you number them
//   constexpr int kBlockK            128
//   constexpr int kThreads           of a block
//   struct SharedStorage             which ptx::shared_storage<SharedStorage>() returns
//
// The maps' boxes are kBlockM or kBlockN rows of 128 bytes, with the swizzle of 128 bytes.
//
//   extern "C" __global__ void __launch_bounds__(kThreads)
//       gemm(const __grid_constant__ ptx::TensorMap a_map,
//            const __grid_constant__ ptx::TensorMap b_map, const float* a_scale,
//            const float* b_scale, uint16_t* d, int m, int n, int k)
