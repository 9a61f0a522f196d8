// Recomputes D in FP64, and holds each element against the bound of tolerance.h. A block checks
// one tile and writes one Tally. It uses no tensor core, and no code of the kernels that it judges.
#include "bench/check/check_tally.h"
#include "common/ptx/ptx.cuh"

using stepgemm::Additions;
using stepgemm::ScaleStrides;
using stepgemm::Tally;
namespace tolerance = stepgemm::tolerance;

constexpr int kBlockM = 32;
constexpr int kBlockN = 64;
constexpr int kScaleBlock = 128;
constexpr int kThreadM = 2;
constexpr int kThreadN = 4;
constexpr int kThreadColumns = kBlockN / kThreadN;
constexpr int kThreads = kBlockM / kThreadM * kThreadColumns;

// One K block of kRows rows, decoded once for all the threads that use it.
template <int kRows>
struct alignas(16) Tile {
  double value[kScaleBlock][kRows];
  float size[kScaleBlock][kRows];
};

struct SharedStorage {
  Tile<kBlockM> a;
  Tile<kBlockN> b;
  Tally tallies[kThreads];
};

__device__ float decode_bf16(uint32_t bits) { return __builtin_bit_cast(float, bits << 16); }

// A sign, 4 bits of exponent with a bias of 7, and 3 bits of fraction.
__device__ float decode_e4m3(uint32_t bits) {
  constexpr uint32_t kNanFields = 0x7F;
  constexpr uint32_t kBf16Nan = 0x7FFF;
  if ((bits & kNanFields) == kNanFields) return decode_bf16(kBf16Nan);
  const uint32_t exponent = (bits >> 3) & 0xF;
  const uint32_t fraction = bits & 0x7;
  const uint32_t units = exponent == 0 ? fraction : (8 + fraction) << (exponent - 1);
  const float magnitude = static_cast<float>(units) * 0x1p-9F;
  return (bits & 0x80) != 0 ? -magnitude : magnitude;
}

// What lies outside the matrix becomes zero.
template <int kRows>
__device__ void load_tile(Tile<kRows>& tile, const uint8_t* matrix, int64_t rows, int64_t k,
                          int64_t stride, int64_t first_row, int64_t first_k, int value_bytes) {
  const bool is_bf16 = value_bytes == 2;
  const int word_values = int{sizeof(uint64_t)} / value_bytes;
  for (int i = static_cast<int>(threadIdx.x); i < kRows * kScaleBlock / word_values;
       i += kThreads) {
    const int row = i % kRows;
    const int column = i / kRows * word_values;
    uint64_t word = 0;
    if (first_row + row < rows && first_k + column < k) {
      const int64_t index = (first_row + row) * stride + first_k + column;
      word = *reinterpret_cast<const uint64_t*>(matrix + index * value_bytes);
    }
    for (int j = 0; j < word_values; ++j, word >>= 8 * value_bytes) {
      const float value = is_bf16 ? decode_bf16(word & 0xFFFF) : decode_e4m3(word & 0xFF);
      tile.value[column + j][row] = value;
      tile.size[column + j][row] =
          is_bf16 ? tolerance::aligned_bf16_size(value) : tolerance::aligned_size(value);
    }
  }
}

// BF16 operands have no scales.
__device__ double scale_at(const float* scales, ScaleStrides strides, int64_t row,
                           int64_t k_block) {
  return scales == nullptr
             ? 1
             : scales[row / strides.block_rows * strides.block + k_block * strides.k_block];
}

// The products of one wgmma's worth of K, for the thread's elements.
__device__ __forceinline__ void multiply(const SharedStorage& shared, int first_k, int row,
                                         int column,
                                         tolerance::Products (&products)[kThreadM][kThreadN]) {
#pragma unroll 4
  for (int k = first_k; k < first_k + tolerance::kWgmmaK; ++k) {
    for (int i = 0; i < kThreadM; ++i) {
      for (int j = 0; j < kThreadN; ++j) {
        tolerance::Products& p = products[i][j];
        const float size = shared.a.size[k][row + i] * shared.b.size[k][column + j];
        p.sum = fma(shared.a.value[k][row + i], shared.b.value[k][column + j], p.sum);
        p.size_sum += size;
        p.largest = fmaxf(p.largest, size);
      }
    }
  }
}

__device__ Tally judge(tolerance::Reference reference, const uint16_t* d, int64_t index,
                       Additions additions) {
  const bool adds = additions.count > 0;
  const double initial = adds ? tolerance::initial_sum(additions.first_index + index) : 0;
  if (adds) reference.add_to(initial, static_cast<int>(additions.count));
  const double actual = adds ? reinterpret_cast<const float*>(d)[index] : decode_bf16(d[index]);
  const double expected = reference.value();
  Tally tally = {
      0, 0, reference.accepts(actual) ? 0 : 1, index, actual, expected, reference.bound()};
  if (!tolerance::is_nan(expected)) {
    tally.squared_error = (actual - expected) * (actual - expected);
    tally.squared_reference = (expected - initial) * (expected - initial);
  }
  return tally;
}

extern "C" __global__ void __launch_bounds__(kThreads)
    check(const uint8_t* a, const uint8_t* b, const float* a_scales, const float* b_scales,
          const uint16_t* d, int64_t m, int64_t n, int64_t k, int64_t stride,
          ScaleStrides a_strides, ScaleStrides b_strides, int tensor_core_k, int value_bytes,
          bool has_relu, Additions additions, Tally* tallies) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int thread = static_cast<int>(threadIdx.x);
  const int64_t tiles_n = (n + kBlockN - 1) / kBlockN;
  const int64_t first_row = blockIdx.x / tiles_n * kBlockM;
  const int64_t first_column = blockIdx.x % tiles_n * kBlockN;
  const int row = thread / kThreadColumns * kThreadM;
  const int column = thread % kThreadColumns * kThreadN;

  tolerance::Reference references[kThreadM][kThreadN];
  for (auto& of_row : references) {
    for (auto& reference : of_row) reference = tolerance::Reference(tensor_core_k);
  }

  for (int64_t first_k = 0; first_k < k; first_k += kScaleBlock) {
    load_tile(shared.a, a, m, k, stride, first_row, first_k, value_bytes);
    load_tile(shared.b, b, n, k, stride, first_column, first_k, value_bytes);
    const int64_t k_block = first_k / kScaleBlock;
    double of_row[kThreadM];
    double of_column[kThreadN];
    for (int i = 0; i < kThreadM; ++i) {
      const int64_t a_row = first_row + row + i;
      of_row[i] = a_row < m ? scale_at(a_scales, a_strides, a_row, k_block) : 0;
    }
    for (int j = 0; j < kThreadN; ++j) {
      const int64_t b_row = first_column + column + j;
      of_column[j] = b_row < n ? scale_at(b_scales, b_strides, b_row, k_block) : 0;
    }
    __syncthreads();

    for (int part = 0; part < kScaleBlock && first_k + part < k; part += tolerance::kWgmmaK) {
      tolerance::Products products[kThreadM][kThreadN];
      multiply(shared, part, row, column, products);
#pragma unroll
      for (int i = 0; i < kThreadM; ++i) {
#pragma unroll
        for (int j = 0; j < kThreadN; ++j)
          references[i][j].add(products[i][j], of_row[i] * of_column[j]);
      }
    }
    __syncthreads();
  }

  Tally tally = {};
#pragma unroll
  for (int i = 0; i < kThreadM; ++i) {
#pragma unroll
    for (int j = 0; j < kThreadN; ++j) {
      if (first_row + row + i >= m || first_column + column + j >= n) continue;
      const int64_t index = (first_row + row + i) * n + first_column + column + j;
      if (has_relu) references[i][j].apply_relu();
      tally.add(judge(references[i][j], d, index, additions));
    }
  }

  shared.tallies[thread] = tally;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) shared.tallies[thread].add(shared.tallies[thread + half]);
  }
  if (thread == 0) tallies[blockIdx.x] = shared.tallies[0];
}
