// The passes that surround a GEMM which knows nothing of the layer. This step makes `activate`
// needless, and the next one `scatter`. Both quantize as step 20 does, with 16 lanes to a scale.
#include "steps/20_quantize/cast.cuh"
#include "steps/22_swiglu/silu.cuh"

constexpr int kColumns = 4096;  // of the FP8 matrix that the pass writes
constexpr int kTop = 8;
constexpr int kThreads = 256;

using Input = Chunk<sizeof(uint16_t)>;
constexpr int kScaleBlock = 128;
constexpr int kScaleLanes = kScaleBlock / Input::kValues;
constexpr int kRowChunks = kColumns / Input::kValues;

// E4M3 [rows, kColumns] with token scales.
struct Quantized {
  uint8_t* values;
  float* scales;
  int rows;

  __device__ void store(int row, int column, uint2 codes, float scale) const {
    *reinterpret_cast<uint2*>(values + int64_t{row} * kColumns + column) = codes;
    if (column % kScaleBlock == 0) scales[int64_t{column / kScaleBlock} * rows + row] = scale;
  }
};

// The thread's eight values.
struct Place {
  int64_t chunk = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  int row = static_cast<int>(chunk / kRowChunks);
  int column = static_cast<int>(chunk % kRowChunks) * Input::kValues;
};

__device__ inline Input load(const uint16_t* address) {
  const uint4 data = ptx::ld_global<ptx::kNoHints>(address);
  return {data.x, data.y, data.z, data.w};
}

// Quantizes a token, and writes a copy of it for each of its routes.
extern "C" __global__ void __launch_bounds__(kThreads)
    scatter(const uint16_t* x, int64_t x_stride, const int* places, int tokens, Quantized sorted) {
  const Place own;
  const bool is_inside = own.row < tokens;
  const Input input = is_inside ? load(x + own.row * x_stride + own.column) : Input{};
  const float scale = scale_for(max_of_lanes<1, kScaleLanes>(input.amax()), false);
  const Divider divider(scale);
  const uint2 codes = make_uint2(divider.encode(input, 0), divider.encode(input, 4));
  for (int route = 0; is_inside && route < kTop; ++route) {
    const int place = places[own.row * kTop + route];
    if (place >= 0) sorted.store(place, own.column, codes, scale);
  }
}

// Reads gate and up in BF16. With `places`, it takes only those rows, and so skips the padding.
extern "C" __global__ void __launch_bounds__(kThreads)
    activate(const uint16_t* gate_and_up, const int* places, int rows, Quantized hidden) {
  const Place own;
  const int row = own.row >= rows ? -1 : places != nullptr ? places[own.row] : own.row;
  const uint16_t* const first = gate_and_up + int64_t{row} * 2 * kColumns + own.column;
  const Input gate = row >= 0 ? load(first) : Input{};
  const Input up = row >= 0 ? load(first + kColumns) : Input{};
  float values[Input::kValues];
  float amax = 0;
#pragma unroll
  for (int i = 0; i < Input::kValues; ++i) {
    values[i] = silu(gate[i]) * up[i];
    amax = ptx::max_abs(amax, values[i]);
  }
  const float scale = scale_for(max_of_lanes<1, kScaleLanes>(amax), false);
  const Divider divider(scale);
  const uint2 codes = make_uint2(divider.encode(values, 0), divider.encode(values, 4));
  if (row >= 0) hidden.store(row, own.column, codes, scale);
}
