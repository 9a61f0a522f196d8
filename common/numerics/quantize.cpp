#include "common/numerics/quantize.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "common/numerics/formats.h"
#include "common/numerics/parallel.h"

namespace stepgemm {
namespace {

constexpr int64_t kRowsPerTask = 16;

using SegmentVisitor = std::function<void(int64_t row, int64_t column, std::span<const float>)>;

// Visits each row in segments of `width` columns, from several threads.
void for_each_segment(const RealMatrix& matrix, int64_t width, const SegmentVisitor& visit) {
  parallel_for(ceil_div(matrix.rows, kRowsPerTask), [&](int64_t task) {
    std::vector<float> values(matrix.columns);
    const int64_t end = std::min(matrix.rows, (task + 1) * kRowsPerTask);
    for (int64_t row = task * kRowsPerTask; row < end; ++row) {
      matrix.read_row(row, values);
      for (int64_t column = 0; column < matrix.columns; column += width) {
        const int64_t count = std::min(width, matrix.columns - column);
        visit(row, column, std::span(values).subspan(column, count));
      }
    }
  });
}

// Magnitudes are ordered as their bits are, and a maximum of integers vectorizes.
float amax(std::span<const float> values) {
  int32_t largest = 0;
  for (const float value : values) {
    const auto bits = static_cast<int32_t>(std::bit_cast<uint32_t>(value) & ~kFp32Sign);
    const bool is_number = bits <= static_cast<int32_t>(kFp32Infinity);
    largest = std::max(largest, bits & -static_cast<int32_t>(is_number));
  }
  return std::bit_cast<float>(largest);
}

std::vector<float> choose_scales(const RealMatrix& matrix, const ScaleLayout& layout,
                                 bool power_of_two) {
  const int64_t width = layout.block_columns();
  const int64_t segments = ceil_div(matrix.columns, width);
  std::vector<float> segment_amax(matrix.rows * segments);
  for_each_segment(matrix, width, [&](int64_t row, int64_t column, std::span<const float> values) {
    segment_amax[row * segments + column / width] = amax(values);
  });

  std::vector<float> scales(layout.size(), kMinAmax);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t segment = 0; segment < segments; ++segment) {
      float& scale = scales[layout.index(row, segment * width)];
      scale = std::max(scale, segment_amax[row * segments + segment]);
    }
  }
  for (float& scale : scales) {
    scale /= kE4m3Max;
    if (!power_of_two || std::isinf(scale)) continue;
    const float below = std::ldexp(1.0F, std::ilogb(scale));
    if (below != scale) scale = 2 * below;
  }
  return scales;
}

QuantizedMatrix round_to_bf16(const RealMatrix& matrix) {
  std::vector<uint8_t> bytes(matrix.rows * matrix.columns * sizeof(uint16_t));
  const auto encode = [&](int64_t row, int64_t /*column*/, std::span<const float> values) {
    int64_t index = row * matrix.columns;
    for (const float value : values) store_bf16(bytes, index++, float_to_bf16(value));
  };
  for_each_segment(matrix, matrix.columns, encode);
  return {.values = std::move(bytes), .scales = {}};
}

}  // namespace

ScaleLayout::ScaleLayout(Scales scales, int64_t rows, int64_t columns, int64_t granularity)
    : block_rows_(rows), block_columns_(columns) {
  if (scales == Scales::kToken) {
    block_rows_ = row_stride_ = 1;
    block_columns_ = granularity;
    column_stride_ = a_scale_stride({.m = rows});
    size_ = ceil_div(columns, granularity) * column_stride_;
  } else if (scales == Scales::kRow) {
    block_rows_ = row_stride_ = 1;
    size_ = rows;
  } else if (scales == Scales::kBlock) {
    block_rows_ = block_columns_ = granularity;
    row_stride_ = ceil_div(columns, granularity);
    column_stride_ = 1;
    size_ = ceil_div(rows, granularity) * row_stride_;
  }
}

QuantizedMatrix quantize(const RealMatrix& matrix, const ScaleLayout& layout, bool power_of_two) {
  QuantizedMatrix result{.values = std::vector<uint8_t>(matrix.rows * matrix.columns),
                         .scales = choose_scales(matrix, layout, power_of_two)};
  const auto encode = [&](int64_t row, int64_t column, std::span<const float> values) {
    const float scale = result.scales[layout.index(row, column)];
    std::transform(values.begin(), values.end(), &result.values[row * matrix.columns + column],
                   [scale](float value) { return float_to_e4m3(value / scale); });
  };
  for_each_segment(matrix, layout.block_columns(), encode);
  return result;
}

QuantizedMatrix quantize(const RealMatrix& matrix, Recipe recipe, Side side) {
  if (!has_scales(recipe)) return round_to_bf16(matrix);
  return quantize(matrix, ScaleLayout(recipe, side, matrix.rows, matrix.columns));
}

Operands make_operands(const Shape& shape, Recipe recipe, QuantizedMatrix a, QuantizedMatrix b) {
  return {.shape = shape,
          .recipe = recipe,
          .a = std::move(a.values),
          .b = std::move(b.values),
          .a_scales = std::move(a.scales),
          .b_scales = std::move(b.scales)};
}

Operands quantize_operands(const RealMatrix& a, const RealMatrix& b, Recipe recipe) {
  return make_operands({.m = a.rows, .n = b.rows, .k = a.columns}, recipe,
                       quantize(a, recipe, Side::kA), quantize(b, recipe, Side::kB));
}

}  // namespace stepgemm
