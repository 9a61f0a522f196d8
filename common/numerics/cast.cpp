#include "common/numerics/cast.h"

#include <climits>
#include <cmath>

#include "common/numerics/layout_rules.h"

namespace stepgemm {
namespace {

constexpr int64_t kWordCodes = 4;

uint32_t to_ue8m0(float scale) {
  constexpr uint32_t kNan = 0xFF;
  constexpr int kBias = 127;
  if (!std::isfinite(scale) || scale <= 0) return kNan;
  const int exponent = std::ilogb(scale);
  return exponent >= -kBias && std::ldexp(1.0F, exponent) == scale ? exponent + kBias : kNan;
}

}  // namespace

int64_t Cast::value_stride() const {
  return scaling == Scaling::kChannel ? round_up(rows, kMultipleOfK) : columns;
}

ScaleLayout Cast::scale_layout() const {
  if (scaling == Scaling::kRow) return {Scales::kRow, rows, columns};
  return {scaling == Scaling::kBlock ? Scales::kBlock : Scales::kToken, value_rows(),
          value_stride(), granularity};
}

int64_t Cast::scale_stride() const {
  return scaling == Scaling::kBlock ? ceil_div(columns, granularity) : m_major_stride(value_rows());
}

QuantizedMatrix quantize(const Cast& cast, std::span<const float> input) {
  const auto read_row = [&](int64_t row, std::span<float> values) {
    if (cast.scaling != Scaling::kChannel) {
      std::ranges::copy(input.subspan(row * cast.columns, cast.columns), values.begin());
      return;
    }
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = i < cast.rows ? input[i * cast.columns + row] : 0;
    }
  };
  return quantize({cast.value_rows(), cast.value_stride(), read_row}, cast.scale_layout(),
                  cast.power_of_two);
}

int64_t PackedLayout::words() const {
  int64_t count = 0;
  for (const int32_t blocks : group_blocks) count += ceil_div(blocks, kWordCodes);
  return count * m_major_stride(rows);
}

std::vector<uint32_t> pack_on_cpu(const PackedLayout& layout, std::span<const float> scales) {
  const int64_t stride = m_major_stride(layout.rows);
  std::vector<uint32_t> words;
  auto scale = scales.begin();
  for (const int32_t blocks : layout.group_blocks) {
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t byte = block % kWordCodes;
      if (byte == 0) words.resize(words.size() + stride);
      for (uint32_t& word : std::span(words).last(stride)) {
        word |= to_ue8m0(*scale++) << byte * CHAR_BIT;
      }
    }
  }
  return words;
}

}  // namespace stepgemm
