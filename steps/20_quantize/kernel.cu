// Step 20, per token: a scale for each 1 x kGranularity values. This makes the GEMM's A.
#include "steps/20_quantize/cast.cuh"

constexpr int kInputBytes = 2;     // 2 for BF16, 4 for FP32
constexpr int kIsFp16 = 0;         // only the library changes this
constexpr int kGranularity = 128;  // or 32
constexpr int kPowerOfTwo = 0;
constexpr int kHints = ptx::kPrefetchL2;
constexpr int kThreads = 128;

using Input = Chunk<kInputBytes, kIsFp16 != 0>;

// A warp takes 8 rows, whose scales fill one 32-byte sector.
constexpr int kWarpRows = 8;
constexpr int kTileRows = kThreads / kWarpThreads * kWarpRows;
constexpr int kTileColumns = 128;
constexpr int kRowLanes = kTileColumns / Input::kValues;
constexpr int kScaleLanes = kGranularity / Input::kValues;
constexpr int kLoads = kWarpRows * kRowLanes / kWarpThreads;

static_assert(kThreads % kWarpThreads == 0 && (kGranularity == 128 || kGranularity == 32));

extern "C" __global__ void __launch_bounds__(kThreads)
    quantize(const uint8_t* input, uint8_t* values, float* scales, int rows, int columns,
             int64_t value_stride, int64_t scale_stride, int64_t input_stride) {
  const unsigned tiles_across = ceil_div(columns, kTileColumns);
  const int row = blockIdx.x / tiles_across * kTileRows + threadIdx.x / kRowLanes * kLoads;
  const int column =
      blockIdx.x % tiles_across * kTileColumns + threadIdx.x % kRowLanes * Input::kValues;

  Input chunks[kLoads];
  load_rows<kHints>(chunks, input, input_stride, rows, columns, row, column);

  // A scale and its reciprocal are two true divisions. So each lane works out only one row's.
  const int own = threadIdx.x % kLoads;
  float own_amax = 0;
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const float amax = max_of_lanes<1, kScaleLanes>(chunks[i].amax());
    if (i == own) own_amax = amax;
  }
  const float own_scale = scale_for(own_amax, kPowerOfTwo);
  const Divider own_divider(own_scale);

  uint8_t* to = &values[row * value_stride + column];
#pragma unroll
  for (int i = 0; i < kLoads; ++i, to += value_stride) {
    const Divider divider = own_divider.of_lane(own ^ i);
    if (row + i < rows && column < columns) store_chunk(to, chunks[i], divider);
  }

  const int k_block = column / kGranularity;
  const bool writes = threadIdx.x % kScaleLanes < kLoads && k_block * kGranularity < columns;
  if (writes && row + own < rows) scales[k_block * scale_stride + row + own] = own_scale;
}
