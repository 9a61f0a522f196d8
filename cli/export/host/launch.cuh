// What a launch needs of CUDA.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/ptx/tma.cuh"

#define CHECK(call) require_success(call, __LINE__)

inline void require_success(cudaError_t error, int line) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA fails in line %d: %s\n", line, cudaGetErrorString(error));
  std::exit(EXIT_FAILURE);
}

// Addresses on the card, and null for what a step does not have.
struct Tensors {
  const uint8_t* a;
  const float* a_scales;
  const uint8_t* b;
  const float* b_scales;
  void* d;
  float* d_scales;        // which only a cast writes
  const int* row_groups;  // each row's group, or -1 for padding
  const int* counts;      // each group's rows, or its K if the groups divide K
};

// A row-major matrix, and the boxes in which TMA copies it. TMA has no FP8 type, and takes bytes.
struct BoxedMatrix {
  const void* data;
  CUtensorMapDataType type;
  cuuint64_t rows;
  cuuint64_t columns;
  cuuint64_t row_bytes;
  cuuint32_t box_rows;
  cuuint32_t box_columns;
  CUtensorMapSwizzle swizzle;
};

inline ptx::TensorMap tensor_map(const BoxedMatrix& matrix) {
  // The function is the driver's. Asking the runtime for it spares linking with -lcuda.
  static const auto encode_tiled = [] {
    constexpr int kCuda12 = 12000;
    void* function = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, kCuda12,
                                           cudaEnableDefault));
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();

  // The contiguous dimension comes first, and has no entry among the strides.
  constexpr int kDimensions = 2;
  const cuuint64_t sizes[kDimensions] = {matrix.columns, matrix.rows};
  const cuuint64_t strides[kDimensions - 1] = {matrix.row_bytes};
  const cuuint32_t box[kDimensions] = {matrix.box_columns, matrix.box_rows};
  const cuuint32_t every_element[kDimensions] = {1, 1};
  CUtensorMap encoded;
  const CUresult result =
      encode_tiled(&encoded, matrix.type, kDimensions, const_cast<void*>(matrix.data), sizes,
                   strides, box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE, matrix.swizzle,
                   CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  CHECK(result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
  ptx::TensorMap map;
  std::memcpy(&map, &encoded, sizeof(map));
  return map;
}
