#include "common/numerics/check.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <tuple>

#include "common/numerics/formats.h"
#include "common/numerics/groups.h"
#include "common/numerics/parallel.h"
#include "common/numerics/quantize.h"
#include "common/numerics/tolerance.h"

namespace stepgemm {
namespace {

using tolerance::kWgmmaK;

// The part of D that one task checks.
struct Tile {
  Segment group;
  int64_t row = 0;
  int64_t column = 0;
  int64_t rows = 0;
  int64_t columns = 0;
};

struct TileResult {
  double squared_error = 0;
  double squared_reference = 0;
  int64_t wrong_elements = 0;
  std::optional<WrongElement> first_wrong;
};

template <typename T>
using TileRow = std::array<T, kCheckTile>;

// kWgmmaK of K for a tile's rows of A or of B, decoded. It is transposed, so that a loop over the
// columns of D vectorizes.
struct Slice {
  std::array<TileRow<double>, kWgmmaK> values = {};
  std::array<TileRow<float>, kWgmmaK> sizes = {};
  TileRow<double> scales = {};
};

constexpr auto kE4m3Values = [] {
  std::array<float, 256> values = {};
  for (size_t bits = 0; bits < values.size(); ++bits) values[bits] = e4m3_to_float(bits);
  return values;
}();

Slice decode_bf16_slice(const Operands& operands, Side side, const Tile& tile, int64_t first_k) {
  const int64_t row_length = operands.shape.k;
  const bool is_a = side == Side::kA;
  const std::vector<uint8_t>& bytes = is_a ? operands.a : operands.b;
  const int64_t first = is_a ? tile.row * row_length : tile.group.b + tile.column * row_length;

  Slice slice;
  slice.scales.fill(1);
  for (int64_t index = 0; index < (is_a ? tile.rows : tile.columns); ++index) {
    for (int64_t k = 0; k < std::min<int64_t>(kWgmmaK, row_length - first_k); ++k) {
      const float value = bf16_to_float(load_bf16(bytes, first + index * row_length + first_k + k));
      slice.values[k][index] = value;
      slice.sizes[k][index] = tolerance::aligned_bf16_size(value);
    }
  }
  return slice;
}

Slice decode_slice(const Operands& operands, Side side, const Tile& tile, int64_t first_k) {
  if (!has_scales(operands.recipe)) return decode_bf16_slice(operands, side, tile, first_k);
  const Shape& shape = operands.shape;
  const bool is_a = side == Side::kA;
  const ScaleLayout layout(operands.recipe, side, is_a ? a_scale_stride(shape) : shape.n,
                           stored_k(shape));
  const Segment& group = tile.group;
  const uint8_t* bytes = is_a ? &operands.a[group.a] : &operands.b[group.b];
  const float* scales =
      is_a ? &operands.a_scales[group.a_scales] : &operands.b_scales[group.b_scales];
  const int64_t depth = std::min<int64_t>(kWgmmaK, group.k - first_k);
  const int64_t stride = stored_k(shape);

  Slice slice;
  for (int64_t index = 0; index < (is_a ? tile.rows : tile.columns); ++index) {
    const int64_t row = (is_a ? tile.row - group.first_row : tile.column) + index;
    slice.scales[index] = scales[layout.index(row, first_k)];
    for (int64_t k = 0; k < depth; ++k) {
      const float value = kE4m3Values[bytes[row * stride + first_k + k]];
      slice.values[k][index] = value;
      slice.sizes[k][index] = tolerance::aligned_size(value);
    }
  }
  return slice;
}

// Adds the products of one row of `a` with every row of `b` to that row's references.
void add_products(const Slice& a, int64_t row, const Slice& b,
                  std::span<tolerance::Reference> references) {
  TileRow<double> sums = {};
  TileRow<float> size_sums = {};
  TileRow<float> largest = {};
  for (int k = 0; k < kWgmmaK; ++k) {
    for (int64_t column = 0; column < kCheckTile; ++column) {
      const float size = a.sizes[k][row] * b.sizes[k][column];
      sums[column] += a.values[k][row] * b.values[k][column];
      size_sums[column] += size;
      largest[column] = std::max(largest[column], size);
    }
  }
  for (size_t column = 0; column < references.size(); ++column) {
    references[column].add({sums[column], size_sums[column], largest[column]},
                           a.scales[row] * b.scales[column]);
  }
}

std::vector<tolerance::Reference> tile_references(const Operands& operands,
                                                  Accumulation accumulation, const Tile& tile) {
  std::vector references(tile.rows * tile.columns,
                         tolerance::Reference(tensor_core_k(accumulation, operands.shape)));
  for (int64_t k = 0; k < tile.group.k; k += kWgmmaK) {
    const Slice a = decode_slice(operands, Side::kA, tile, k);
    const Slice b = decode_slice(operands, Side::kB, tile, k);
    for (int64_t row = 0; row < tile.rows; ++row) {
      add_products(a, row, b, std::span(references).subspan(row * tile.columns, tile.columns));
    }
  }
  return references;
}

double element_of(std::span<const uint16_t> d, Recipe recipe, int64_t index) {
  if (!adds_to_d(recipe)) return bf16_to_float(d[index]);
  return std::bit_cast<float>(std::array{d[2 * index], d[2 * index + 1]});
}

TileResult check_tile(const Operands& operands, Accumulation accumulation,
                      std::span<const uint16_t> d, int launches, const Tile& tile) {
  TileResult result;
  int64_t index = 0;
  for (tolerance::Reference& reference : tile_references(operands, accumulation, tile)) {
    const int64_t row = tile.row + index / tile.columns;
    const int64_t column = tile.column + index % tile.columns;
    ++index;
    const int64_t element = row * operands.shape.n + column;
    const double initial = adds_to_d(operands.recipe) ? tolerance::initial_sum(element) : 0;
    if (operands.activation == Activation::kRelu) reference.apply_relu();
    if (adds_to_d(operands.recipe)) reference.add_to(initial, launches);
    const double actual = element_of(d, operands.recipe, element);
    const double expected = reference.value();
    if (!std::isnan(expected)) {
      result.squared_error += (actual - expected) * (actual - expected);
      result.squared_reference += (expected - initial) * (expected - initial);
    }
    if (!reference.accepts(actual) && result.wrong_elements++ == 0) {
      result.first_wrong = {row, column, actual, expected, reference.bound()};
    }
  }
  return result;
}

bool precedes(const WrongElement& element, const std::optional<WrongElement>& other) {
  return !other || std::tie(element.row, element.column) < std::tie(other->row, other->column);
}

}  // namespace

int tensor_core_k(Accumulation accumulation, const Shape& shape) {
  if (accumulation == Accumulation::kFp32) return 0;
  return static_cast<int>(accumulation == Accumulation::kPromoted ? kScaleBlock : shape.k);
}

double relative_error(double squared_error, double squared_reference) {
  return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_reference);
}

void CheckResult::mark_wrong_tile(int64_t row, int64_t column) {
  wrong_tiles[row / kCheckTile * ceil_div(shape.n, kCheckTile) + column / kCheckTile] = 1;
}

std::optional<int64_t> find_stray_row(const Shape& shape, std::span<const uint16_t> d) {
  if (shape.layout != Layout::kMasked) return std::nullopt;
  for (const Segment& group : segments(shape)) {
    for (int64_t row = group.first_row + group.rows; row < group.first_row + group.room; ++row) {
      if (std::ranges::count(d.subspan(row * shape.n, shape.n), kUnwritten) != shape.n) return row;
    }
  }
  return std::nullopt;
}

CheckResult check_on_cpu(const Operands& operands, Accumulation accumulation,
                         std::span<const uint16_t> d, int launches) {
  const Shape& shape = operands.shape;
  std::vector<Tile> parts;
  for (const Segment& group : segments(shape)) {
    for (int64_t row = 0; row < group.rows; row += kCheckTile) {
      for (int64_t column = 0; column < shape.n; column += kCheckTile) {
        parts.push_back({group, group.first_row + row, column,
                         std::min(kCheckTile, group.rows - row),
                         std::min(kCheckTile, shape.n - column)});
      }
    }
  }
  std::vector<TileResult> tiles(parts.size());
  parallel_for(std::ssize(tiles), [&](int64_t index) {
    tiles[index] = check_tile(operands, accumulation, d, launches, parts[index]);
  });

  CheckResult result{.shape = shape, .stray_row = find_stray_row(shape, d)};
  result.wrong_tiles.resize(ceil_div(stored_rows(shape), kCheckTile) *
                            ceil_div(shape.n, kCheckTile));
  double squared_error = 0;
  double squared_reference = 0;
  for (const TileResult& tile : tiles) {
    squared_error += tile.squared_error;
    squared_reference += tile.squared_reference;
    result.wrong_elements += tile.wrong_elements;
    if (tile.first_wrong) result.mark_wrong_tile(tile.first_wrong->row, tile.first_wrong->column);
    if (tile.first_wrong && precedes(*tile.first_wrong, result.first_wrong)) {
      result.first_wrong = tile.first_wrong;
    }
  }
  result.relative_error = relative_error(squared_error, squared_reference);
  return result;
}

}  // namespace stepgemm
