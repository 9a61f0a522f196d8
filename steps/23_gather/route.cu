// All that comes before the first GEMM. The first `sorters` blocks sort the routes, and any others
// quantize the tokens. Neither needs the other, so one launch can do both.
#include "steps/20_quantize/cast.cuh"
#include "steps/23_gather/sort.cuh"

// The launch replaces these values with its own before it compiles the file.
constexpr int kK = 4096;
constexpr int kExperts = 128;
constexpr int kTop = 8;
constexpr int kIdBytes = 4;  // or 8
constexpr int kBlockM = 128;
constexpr int kAlignment = 4;  // of each expert's first row
constexpr int kThreads = 512;
constexpr int kLoads = 2;

using SharedStorage = Sorter<kExperts, kTop, kBlockM, kAlignment, kThreads>;
using Input = Chunk<sizeof(uint16_t)>;

// As step 20 does, but a token's scales lie side by side, because they will be read by token.
__device__ inline void quantize(const uint16_t* x, int64_t x_stride, int tokens, uint8_t* values,
                                float* scales, int block) {
  constexpr int kScaleLanes = 128 / Input::kValues;
  constexpr int kRowChunks = kK / Input::kValues;
  const int64_t first = int64_t{block} * kLoads * kThreads + threadIdx.x;
  const int64_t end = int64_t{tokens} * kRowChunks;
  Input inputs[kLoads];
  ptx::griddepcontrol_wait();
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const uint64_t chunk = min(first + i * kThreads, end - 1);
    const uint4 data = ptx::ld_global<ptx::kNoHints>(x + chunk / kRowChunks * x_stride +
                                                     chunk % kRowChunks * Input::kValues);
    inputs[i] = {data.x, data.y, data.z, data.w};
  }
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const int64_t chunk = first + i * kThreads;
    const float scale = scale_for(max_of_lanes<1, kScaleLanes>(inputs[i].amax()), false);
    if (chunk >= end) continue;
    store_chunk(values + chunk * Input::kValues, inputs[i], Divider(scale));
    if (threadIdx.x % kScaleLanes == 0) scales[chunk / kScaleLanes] = scale;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    route(const uint16_t* x, int64_t x_stride, const void* ids, int tokens, int sorters,
          SortedRoutes sorted, uint8_t* values, float* scales) {
  ptx::griddepcontrol_launch_dependents();
  const int block = static_cast<int>(blockIdx.x);
  auto& sorter = ptx::shared_storage<SharedStorage>();
  if (block >= sorters) {
    quantize(x, x_stride, tokens, values, scales, block - sorters);
  } else if (kIdBytes == sizeof(int)) {
    sorter.sort(static_cast<const int*>(ids), tokens * kTop, sorters, sorted);
  } else {
    sorter.sort(static_cast<const int64_t*>(ids), tokens * kTop, sorters, sorted);
  }
}
