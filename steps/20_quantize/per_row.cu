// Step 20, per row: one scale for all of a row, or a given one for the whole matrix. Most published
// FP8 models have such scales.
#include "steps/20_quantize/cast.cuh"

constexpr int kInputBytes = 2;  // 2 for BF16, 4 for FP32
constexpr int kIsFp16 = 0;
constexpr int kPowerOfTwo = 0;
constexpr int kHasScale = 0;  // 1: `scales` is one number, and is only read
constexpr int kThreads = 256;

using Input = Chunk<kInputBytes, kIsFp16 != 0>;

[[maybe_unused]] constexpr int kTileRows = 1;
[[maybe_unused]] constexpr int kTileColumns = 0x7FFF'FFFF;  // all
constexpr int kWarps = kThreads / kWarpThreads;
constexpr int kLoads = 4;  // that a thread has under way

struct SharedStorage {
  float amax[kWarps];
};

// Calls `use` with each of a thread's chunks of the row, and with its column.
__device__ void for_each_chunk(const uint8_t* row, int columns, const auto& use) {
  constexpr int kSweep = kThreads * Input::kValues;
  for (int64_t first = threadIdx.x * Input::kValues; first < columns; first += kLoads * kSweep) {
    // To load_rows, each sweep of the block is a row.
    const int sweeps = static_cast<int>((columns - first + kSweep - 1) / kSweep);
    Input chunks[kLoads];
    load_rows<ptx::kNoHints>(chunks, row + first * kInputBytes, kSweep, sweeps, kSweep, 0, 0);
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i < sweeps) use(chunks[i], first + i * kSweep);
    }
  }
}

__device__ float row_amax(const uint8_t* row, int columns) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  float amax = 0;
  for_each_chunk(row, columns, [&](const Input& chunk, int64_t) { amax = chunk.amax(amax); });
  amax = max_of_lanes<1, kWarpThreads>(amax);
  if (threadIdx.x % kWarpThreads == 0) shared.amax[threadIdx.x / kWarpThreads] = amax;
  __syncthreads();
  for (const float of_warp : shared.amax) amax = fmaxf(amax, of_warp);
  return amax;
}

// A block takes a row. That may be too long for registers, so it is read twice, and the second time
// from the cache.
extern "C" __global__ void __launch_bounds__(kThreads)
    quantize(const uint8_t* input, uint8_t* values, float* scales, int /*rows*/, int columns,
             int64_t value_stride, int64_t /*scale_stride*/, int64_t input_stride) {
  const uint8_t* row = input + blockIdx.x * input_stride * kInputBytes;
  const float scale = kHasScale != 0 ? *scales : scale_for(row_amax(row, columns), kPowerOfTwo);
  if (kHasScale == 0 && threadIdx.x == 0) scales[blockIdx.x] = scale;
  const Divider divider(scale);
  for_each_chunk(row, columns, [&](const Input& chunk, int64_t column) {
    store_chunk(&values[blockIdx.x * value_stride + column], chunk, divider);
  });
}
