// What step 20's kernels must write, bit for bit. The rule is that of quantize.h.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/numerics/quantize.h"

namespace stepgemm {

// Which values share a scale, for a granularity G.
enum class Scaling : uint8_t {
  kToken,    // 1 x G, with M-major scales
  kBlock,    // G x G, with row-major scales
  kChannel,  // G x 1. The result is that of kToken for the transpose
  kRow,      // all of a row, whatever G is
};

// Floats from one K block's scales to the next.
constexpr int64_t m_major_stride(int64_t rows) { return a_scale_stride({.m = rows}); }

// From a matrix of `rows` x `columns` to E4M3 and scales.
struct Cast {
  Scaling scaling = Scaling::kToken;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t granularity = kScaleBlock;
  bool power_of_two = false;

  [[nodiscard]] int64_t value_rows() const { return scaling == Scaling::kChannel ? columns : rows; }
  // A row of the transpose is padded with zeros to a multiple of 16, as a GEMM's K must be.
  [[nodiscard]] int64_t value_stride() const;
  [[nodiscard]] int64_t value_count() const { return value_rows() * value_stride(); }
  [[nodiscard]] ScaleLayout scale_layout() const;
  [[nodiscard]] int64_t scale_stride() const;
  [[nodiscard]] int64_t scale_count() const { return scale_layout().size(); }
};

// `input` is row-major.
QuantizedMatrix quantize(const Cast& cast, std::span<const float> input);

// UE8M0 scales, as [word][m_major_stride(rows)]. A word holds a row's codes for four K blocks, the
// first in its lowest byte. Each group along K begins a new word, and unused bytes are 0.
struct PackedLayout {
  int64_t rows = 0;
  std::vector<int32_t> group_blocks;  // each group's K blocks; one entry if there are no groups

  [[nodiscard]] int64_t words() const;
};

// A scale that is no power of two from 2^-127 to 2^127 becomes 0xFF, which is NaN.
std::vector<uint32_t> pack_on_cpu(const PackedLayout& layout, std::span<const float> scales);

}  // namespace stepgemm
