// Step 20, per block: a scale for each kGranularity x kGranularity values. This makes the GEMM's B.
#include "steps/20_quantize/cast.cuh"

constexpr int kInputBytes = 2;     // 2 for BF16, 4 for FP32
constexpr int kIsFp16 = 0;         // only the library changes this
constexpr int kGranularity = 128;  // or 32
constexpr int kPowerOfTwo = 0;
constexpr int kHints = ptx::kPrefetchL2;
constexpr int kThreads = 256;

using Input = Chunk<kInputBytes, kIsFp16 != 0>;

// The tile waits in registers until its maximum is known, so it is read only once.
constexpr int kTileRows = 128;
constexpr int kTileColumns = 128;
constexpr int kWarps = kThreads / kWarpThreads;
constexpr int kRowLanes = kTileColumns / Input::kValues;
constexpr int kLoads = kTileRows * kRowLanes / kThreads;
constexpr int kScaleLanes = kGranularity / Input::kValues;
constexpr int kScaleWarps = kWarps * kGranularity / kTileRows;

static_assert(kThreads == 128 || kThreads == 256 || kThreads == 512 || kThreads == 1024);
static_assert(kGranularity == 128 || kGranularity == 32);

struct SharedStorage {
  float amax[kWarps][kTileColumns / kGranularity];
};

extern "C" __global__ void __launch_bounds__(kThreads)
    quantize(const uint8_t* input, uint8_t* values, float* scales, int rows, int columns,
             int64_t value_stride, int64_t scale_stride, int64_t input_stride) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const unsigned tiles_across = ceil_div(columns, kTileColumns);
  const int row = blockIdx.x / tiles_across * kTileRows + threadIdx.x / kRowLanes * kLoads;
  const int column =
      blockIdx.x % tiles_across * kTileColumns + threadIdx.x % kRowLanes * Input::kValues;

  Input chunks[kLoads];
  load_rows<kHints>(chunks, input, input_stride, rows, columns, row, column);

  // The maximum of a thread, of a warp along and across its rows, and of the scale's warps.
  float amax = 0;
#pragma unroll
  for (int i = 0; i < kLoads; ++i) amax = chunks[i].amax(amax);
  amax = max_of_lanes<kRowLanes, kWarpThreads>(max_of_lanes<1, kScaleLanes>(amax));
  const int warp = threadIdx.x / kWarpThreads;
  const int lane = threadIdx.x % kWarpThreads;
  const int across = lane % kRowLanes / kScaleLanes;
  if (lane == across * kScaleLanes) shared.amax[warp][across] = amax;
  __syncthreads();
#pragma unroll
  for (int other = 1; other < kScaleWarps; ++other) {
    amax = fmaxf(amax, shared.amax[warp ^ other][across]);
  }

  if (row >= rows || column >= columns) return;
  const float scale = scale_for(amax, kPowerOfTwo);
  if (row % kGranularity == 0 && column % kGranularity == 0) {
    scales[row / kGranularity * scale_stride + column / kGranularity] = scale;
  }
  const Divider divider(scale);
  uint8_t* to = &values[row * value_stride + column];
#pragma unroll
  for (int i = 0; i < kLoads; ++i, to += value_stride) {
    if (row + i < rows) store_chunk(to, chunks[i], divider);
  }
}
