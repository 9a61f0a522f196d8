// The two ends of the second GEMM, for the policies of step 23.
#pragma once

#include "steps/22_swiglu/hidden.cuh"

// Its A is the hidden layer, whose rows are sorted already.
template <int kWidth>
struct HiddenRows : Hidden<kWidth> {
  [[nodiscard]] __device__ int source(int row) const { return row; }
  [[nodiscard]] __device__ const float* scale(int row, int k_block) const {
    return this->scales + int64_t{k_block} * this->rows + row;
  }
};

// Its D has a row in BF16 for each route.
template <int kN>
struct StoreRow {
  uint16_t* products;

  __device__ void store(float4 values, int row, int column) const {
    *reinterpret_cast<uint2*>(products + int64_t{row} * kN + column) =
        make_uint2(ptx::cvt_bf16x2(values.x, values.y), ptx::cvt_bf16x2(values.z, values.w));
  }
};
