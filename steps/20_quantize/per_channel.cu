// Step 20, per channel: a scale for each kGranularity x 1 values, and the result transposed. The
// weight gradient sums over tokens, so its operands need the tokens along K.
#include "steps/20_quantize/cast.cuh"

constexpr int kInputBytes = 2;     // 2 for BF16, 4 for FP32
constexpr int kIsFp16 = 0;         // only the library changes this
constexpr int kGranularity = 128;  // or 32
constexpr int kPowerOfTwo = 0;
constexpr int kHints = 0;  // plain loads: the hints cost this kernel the most
constexpr int kThreads = 128;

using Input = Chunk<kInputBytes, kIsFp16 != 0>;

// A thread loads a chunk from each of 16 rows. One column of those is a 16-byte store of the
// transpose, so transposing is only a choice of registers. A warp has 8 lanes down and 4 across: it
// loads 64 bytes of each row, and stores 128 of each column.
constexpr int kLoads = 16;
constexpr int kTileRows = 128;
constexpr int kLanesDown = kTileRows / kLoads;
constexpr int kLanesAcross = kWarpThreads / kLanesDown;
constexpr int kTileColumns = kThreads / kLanesDown * Input::kValues;
constexpr int kScaleLanes = kGranularity / kLoads;

static_assert(kThreads % kWarpThreads == 0 && (kGranularity == 128 || kGranularity == 32));

extern "C" __global__ void __launch_bounds__(kThreads)
    quantize(const uint8_t* input, uint8_t* values, float* scales, int rows, int columns,
             int64_t value_stride, int64_t scale_stride, int64_t input_stride) {
  const unsigned tiles_across = ceil_div(columns, kTileColumns);
  const int lane = threadIdx.x % kWarpThreads;
  const int across = threadIdx.x / kWarpThreads * kLanesAcross + lane % kLanesAcross;
  const int row = blockIdx.x / tiles_across * kTileRows + lane / kLanesAcross * kLoads;
  const int column = blockIdx.x % tiles_across * kTileColumns + across * Input::kValues;

  Input chunks[kLoads];
  load_rows<kHints>(chunks, input, input_stride, rows, columns, row, column);

  const bool inside = row < rows && column < columns;
  float own_scales[Input::kValues];
#pragma unroll
  for (int j = 0; j < Input::kValues; ++j) {
    float channel[kLoads];
    float amax = 0;
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      channel[i] = chunks[i][j];
      amax = ptx::max_abs(amax, channel[i]);
    }
    amax = max_of_lanes<kLanesAcross, kLanesAcross * kScaleLanes>(amax);
    own_scales[j] = scale_for(amax, kPowerOfTwo);
    const Divider divider(own_scales[j]);
    const uint4 bytes = make_uint4(divider.encode(channel, 0), divider.encode(channel, 4),
                                   divider.encode(channel, 8), divider.encode(channel, 12));
    if (inside) *reinterpret_cast<uint4*>(&values[(column + j) * value_stride + row]) = bytes;
  }

  if (!inside || row % kGranularity != 0) return;
#pragma unroll
  for (int j = 0; j < Input::kValues; j += 4) {
    *reinterpret_cast<float4*>(&scales[row / kGranularity * scale_stride + column + j]) =
        make_float4(own_scales[j], own_scales[j + 1], own_scales[j + 2], own_scales[j + 3]);
  }
}
