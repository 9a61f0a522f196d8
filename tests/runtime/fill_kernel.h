// A small kernel with a constant, a value derived from it, and two parameters.
#pragma once

#include <string_view>

namespace stepgemm {

constexpr std::string_view kFillKernel = R"(constexpr int kValue = 1;
struct SharedStorage { float values[kValue]; };
extern "C" __global__ void gemm(int* out, int count) {
  if (threadIdx.x < count) out[threadIdx.x] = kValue;
}
)";

}  // namespace stepgemm
