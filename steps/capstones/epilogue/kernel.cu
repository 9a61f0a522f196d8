// TODO: a GEMM with block scales that applies a function of your choice to each sum, before that is
// rounded. You may start from your kernel of capstone-block-scales, and its launch is the same:
//
//   extern "C" __global__ void __launch_bounds__(kThreads, 1)
//       gemm(const __grid_constant__ ptx::TensorMap a_map,
//            const __grid_constant__ ptx::TensorMap b_map,
//            const __grid_constant__ ptx::TensorMap a_scales_map, const float* b_scales,
//            uint16_t* d, int m, int n, int k)
//
// reference.cu must find your function, to work out what D should be. It may be a GELU, a soft cap,
// a causal mask, or anything else of this form:
//
//   __device__ float epilogue(float sum, int row, int column)
