#include "common/numerics/cast.h"

#include <climits>
#include <cmath>

#include "common/numerics/formats.h"
#include "common/numerics/layout_rules.h"
#include "common/numerics/parallel.h"

namespace stepgemm {
namespace {

constexpr int64_t kWordCodes = 4;

float scale_for(float amax, bool power_of_two) {
  const float scale = std::max(amax, kMinAmax) / kE4m3Max;
  if (!power_of_two || std::isinf(scale)) return scale;
  const float below = std::ldexp(1.0F, std::ilogb(scale));
  return below == scale ? scale : 2 * below;
}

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

int64_t Cast::value_count() const {
  return (scaling == Scaling::kChannel ? columns : rows) * value_stride();
}

int64_t Cast::scale_stride() const {
  if (scaling == Scaling::kBlock) return ceil_div(columns, granularity);
  return m_major_stride(scaling == Scaling::kToken ? rows : columns);
}

int64_t Cast::scale_count() const {
  return ceil_div(scaling == Scaling::kToken ? columns : rows, granularity) * scale_stride();
}

QuantizedMatrix cast_on_cpu(const Cast& cast, std::span<const float> input) {
  const bool per_token = cast.scaling == Scaling::kToken;
  const bool transposes = cast.scaling == Scaling::kChannel;
  const int64_t height = per_token ? 1 : cast.granularity;
  const int64_t width = transposes ? 1 : cast.granularity;
  const int64_t row_step = transposes ? 1 : cast.value_stride();
  const int64_t column_step = transposes ? cast.value_stride() : 1;
  const int64_t stride = cast.scale_stride();
  QuantizedMatrix result{
      .values = std::vector<uint8_t>(cast.value_count()),
      .scales = std::vector(cast.scale_count(), scale_for(0, cast.power_of_two))};

  parallel_for(ceil_div(cast.rows, height), [&](int64_t down) {
    const int64_t end_row = std::min(cast.rows, (down + 1) * height);
    for (int64_t across = 0; across * width < cast.columns; ++across) {
      const int64_t end_column = std::min(cast.columns, (across + 1) * width);
      const auto for_each_value = [&](const auto& visit) {
        for (int64_t row = down * height; row < end_row; ++row) {
          for (int64_t column = across * width; column < end_column; ++column) {
            visit(input[row * cast.columns + column], row * row_step + column * column_step);
          }
        }
      };
      float amax = 0;
      for_each_value([&](float value, int64_t) { amax = std::max(amax, std::abs(value)); });
      const float scale = scale_for(amax, cast.power_of_two);
      result.scales[per_token ? across * stride + down : down * stride + across] = scale;
      for_each_value(
          [&](float value, int64_t place) { result.values[place] = float_to_e4m3(value / scale); });
    }
  });
  return result;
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
