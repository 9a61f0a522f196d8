// cuBLASLt's functions. The library is loaded at the first call, which may throw InputError.
#pragma once

#include <cublasLt.h>

#include "common/runtime/cuda_library.h"

namespace stepgemm {

inline const CudaLibrary& cublaslt_library() {
  static const CudaLibrary library = CudaLibrary::find("cublasLt", "nvidia-cublas");
  return library;
}

}  // namespace stepgemm

// CUBLASLT(Matmul) stands for cublasLtMatmul.
#define CUBLASLT(name) CUDA_FUNCTION(cublaslt_library(), cublasLt##name)
