// For code that calls CUDA itself, beside the GPU Device. Only in a build with CUDA.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace stepgemm {

// The program uses the first visible card.
constexpr int kCard = 0;

// Throws InputError if memory ran out, and KernelFault for any other failure.
void check_cuda(cudaError_t status, std::string_view action);

// The one stream that carries all of the GPU Device's work.
cudaStream_t gpu_stream();

// Waits until gpu_stream() is idle. Work that outlasts $STEPGEMM_TIMEOUT seconds (default 10; 0 for
// no limit) ends the process with exit code 1: nothing else stops a kernel that hangs.
void wait_for_gpu(std::string_view action);

// Owns a handle of CUDA or cuBLASLt.
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                              std::integral_constant<decltype(kDestroy), kDestroy>>;

}  // namespace stepgemm
