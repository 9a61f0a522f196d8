// Test data on the host, and its way to the card and back.
#pragma once

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <vector>

#include "cli/export/host/launch.cuh"
#include "common/numerics/formats.h"
#include "common/numerics/random_values.h"

namespace stepgemm {

// Bytes of all ones are a NaN in every format, so they show what was not written.
constexpr uint8_t kNanByte = 0xFF;
constexpr float kNanScale = std::bit_cast<float>(~0U);

struct HostTensors {
  std::vector<uint8_t> a, b, d;
  std::vector<float> a_scales, b_scales, d_scales;
  std::vector<int> row_groups, counts;
};

template <typename T>
T* upload(const std::vector<T>& values) {
  if (values.empty()) return nullptr;
  T* on_card = nullptr;
  CHECK(cudaMalloc(&on_card, values.size() * sizeof(T)));
  CHECK(cudaMemcpy(on_card, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return on_card;
}

inline Tensors upload(const HostTensors& host) {
  return {upload(host.a), upload(host.a_scales), upload(host.b),          upload(host.b_scales),
          upload(host.d), upload(host.d_scales), upload(host.row_groups), upload(host.counts)};
}

template <typename T>
std::vector<T> download(const T* on_card, size_t count) {
  std::vector<T> values(count);
  CHECK(cudaMemcpy(values.data(), on_card, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

// Prints the FNV-1a hash of D's bytes, which `stepgemm run --json` also gives.
inline std::vector<uint8_t> download_d(const HostTensors& host, const Tensors& tensors) {
  constexpr uint64_t kOffsetBasis = 0xCBF2'9CE4'8422'2325;
  constexpr uint64_t kPrime = 0x100'0000'01B3;
  std::vector<uint8_t> d = download(static_cast<const uint8_t*>(tensors.d), host.d.size());
  uint64_t hash = kOffsetBasis;
  for (const uint8_t byte : d) hash = (hash ^ byte) * kPrime;
  std::printf("digest: %016" PRIx64 "\n", hash);
  return d;
}

template <typename T>
T read_element(const std::vector<uint8_t>& bytes, int64_t index) {
  T value;
  std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
  return value;
}

template <typename T>
void write_element(std::vector<uint8_t>& bytes, int64_t index, T value) {
  std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
}

// Normal values, in blocks of very different sizes, so that a wrong scale shows.
inline std::vector<float> test_values(int64_t rows, int64_t columns, uint64_t seed, bool is_b) {
  const uint64_t key = random_bits(seed, is_b ? 1 : 0);
  std::vector<float> values(rows * columns);
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<float> of_row(values.data() + row * columns, columns);
    fill_normal(random_bits(random_bits(key, 0), row), of_row);
    scale_blocks(random_bits(key, 1), is_b ? row / kScaleBlock : row, of_row);
  }
  return values;
}

// A block of `rows` x `columns` values shares a scale. The steps lead to its neighbours' scales.
struct ScaleGrid {
  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;

  [[nodiscard]] int64_t index(int64_t row, int64_t column) const {
    return row / rows * row_step + column / columns * column_step;
  }
};

// From rows of `columns` values to rows of E4M3 that are `stride` apart. A block's scale is its
// largest magnitude over 448, perhaps rounded up to a power of two.
inline void quantize_on_cpu(const std::vector<float>& values, int64_t columns,
                            const ScaleGrid& grid, bool power_of_two, uint8_t* bytes,
                            int64_t stride, float* scales) {
  constexpr float kMinAmax = 1e-4F;  // keeps the scale of zeros above zero
  const int64_t rows = std::ssize(values) / columns;
  for (int64_t top = 0; top < rows; top += grid.rows) {
    for (int64_t left = 0; left < columns; left += grid.columns) {
      const auto for_each_value = [&](const auto& visit) {
        for (int64_t y = top; y < std::min(rows, top + grid.rows); ++y) {
          for (int64_t x = left; x < std::min(columns, left + grid.columns); ++x) {
            visit(values[y * columns + x], bytes[y * stride + x]);
          }
        }
      };
      float amax = kMinAmax;
      for_each_value([&](float value, uint8_t&) { amax = std::max(amax, std::abs(value)); });
      float scale = amax / kE4m3Max;
      const float below = std::ldexp(1.0F, std::ilogb(scale));
      if (power_of_two && below != scale) scale = 2 * below;
      for_each_value([&](float value, uint8_t& byte) { byte = float_to_e4m3(value / scale); });
      scales[grid.index(top, left)] = scale;
    }
  }
}

}  // namespace stepgemm
