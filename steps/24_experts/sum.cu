// The weighted sum of each token's routes. A thread adds eight columns in the order of the token's
// list, so the bits do not depend on where the sort put the rows, or on which tile finished first.
#include "steps/20_quantize/cast.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kN = 4096;
constexpr int kTop = 8;
constexpr int kThreads = 128;
constexpr int kSlices = 1;  // the rows of products that make up a route

using Input = Chunk<sizeof(uint16_t)>;
constexpr int kRowChunks = kN / Input::kValues;
constexpr int kTerms = kTop * kSlices;
constexpr int kLoads = kTerms <= 16 ? kTerms : 16;  // in flight at once

extern "C" __global__ void __launch_bounds__(kThreads)
    weighted_sum(const uint16_t* products, const int* places, const float* weights, int tokens,
                 int slice_rows, uint16_t* out, int64_t out_stride) {
  ptx::griddepcontrol_launch_dependents();
  const uint64_t chunk = uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  const int token = static_cast<int>(chunk / kRowChunks);
  const int column = static_cast<int>(chunk % kRowChunks) * Input::kValues;
  if (token >= tokens) return;

  float sum[Input::kValues] = {};
  for (int first = 0; first < kTerms; first += kLoads) {
    int rows[kLoads];
    float factors[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int route = token * kTop + min(first + i, kTerms - 1) / kSlices;
      const int place = first + i < kTerms ? places[route] : -1;
      rows[i] = place >= 0 ? place + (first + i) % kSlices * slice_rows : -1;
      factors[i] = weights[route];
    }
    // The sort had finished before this kernel could start. The products may not have.
    ptx::griddepcontrol_wait();
    Input inputs[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const uint16_t* const address = products + int64_t{rows[i]} * kN + column;
      const uint4 data = rows[i] >= 0 ? ptx::ld_global<ptx::kNoHints>(address) : uint4{};
      inputs[i] = {data.x, data.y, data.z, data.w};
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const float factor = rows[i] >= 0 ? factors[i] : 0;  // which may be a NaN
#pragma unroll
      for (int j = 0; j < Input::kValues; ++j) sum[j] = fmaf(factor, inputs[i][j], sum[j]);
    }
  }
  const auto pair = [&](int j) { return ptx::cvt_bf16x2(sum[j], sum[j + 1]); };
  *reinterpret_cast<uint4*>(out + token * out_stride + column) =
      make_uint4(pair(0), pair(2), pair(4), pair(6));
}
