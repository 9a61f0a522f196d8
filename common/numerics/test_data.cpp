#include "common/numerics/test_data.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "common/numerics/formats.h"
#include "common/numerics/groups.h"
#include "common/numerics/random_values.h"

namespace stepgemm {
namespace {

// As in a language model's activations, a few tokens hold one value that dwarfs all others.
void add_outlier(uint64_t key, int64_t row, std::span<float> values) {
  constexpr int64_t kRowsPerOutlier = 64;
  constexpr float kOutlier = 1e5F;
  if (row % kRowsPerOutlier != 0) return;
  float& value = values[random_bits(key, row) % values.size()];
  value = std::copysign(kOutlier, value);
}

// Each group is dense data with a seed of its own.
Operands grouped_operands(const Shape& shape, DataKind kind, uint64_t seed) {
  const int64_t stride = a_scale_stride(shape);
  const int64_t scale_matrices = shape.layout == Layout::kMasked ? group_count(shape) : 1;
  Operands operands = {.shape = shape, .a = {}, .b = {}, .a_scales = {}, .b_scales = {}};
  operands.a.resize(stored_rows(shape) * shape.k, kE4m3Nan);
  operands.a_scales.resize(scale_matrices * k_blocks(shape) * stride,
                           std::numeric_limits<float>::quiet_NaN());
  operands.b.reserve(group_count(shape) * shape.n * shape.k);
  for (uint64_t group = 0; const Segment& segment : segments(shape)) {
    const int64_t rows = kind == DataKind::kNormal ? segment.room : segment.rows;
    const Operands part =
        test_operands({rows, shape.n, shape.k}, Recipe::kBlock, kind, random_bits(seed, group++));
    std::ranges::copy(part.a, operands.a.begin() + segment.first_row * shape.k);
    for (int64_t block = 0; block < k_blocks(shape); ++block) {
      std::copy_n(part.a_scales.begin() + block * a_scale_stride(part.shape), rows,
                  operands.a_scales.begin() + segment.a_scales + block * stride);
    }
    operands.b.insert(operands.b.end(), part.b.begin(), part.b.end());
    operands.b_scales.insert(operands.b_scales.end(), part.b_scales.begin(), part.b_scales.end());
  }
  return operands;
}

// The same in BF16, where two bytes of all ones are a NaN.
Operands grouped_bf16_operands(const Shape& shape, DataKind kind, uint64_t seed) {
  constexpr uint8_t kNanByte = 0xFF;
  const int64_t row_bytes = shape.k * operand_bytes(Recipe::kBf16);
  Operands operands = make_operands(shape, Recipe::kBf16, {}, {});
  operands.a.resize(stored_rows(shape) * row_bytes, kNanByte);
  operands.b.reserve(group_count(shape) * shape.n * row_bytes);
  for (uint64_t group = 0; const Segment& segment : segments(shape)) {
    const int64_t rows = kind == DataKind::kNormal ? segment.room : segment.rows;
    const Operands part =
        test_operands({rows, shape.n, shape.k}, Recipe::kBf16, kind, random_bits(seed, group++));
    std::ranges::copy(part.a, operands.a.begin() + segment.first_row * row_bytes);
    operands.b.insert(operands.b.end(), part.b.begin(), part.b.end());
  }
  return operands;
}

// Copies one operand of a group into the whole, whose rows have `stride` bytes.
void place_rows(const std::vector<uint8_t>& part, int64_t k, uint8_t* first, int64_t stride) {
  for (int64_t row = 0; row < std::ssize(part) / k; ++row) {
    std::copy_n(&part[row * k], k, first + row * stride);
  }
}

// The padding of A and B holds zeros, which add nothing.
Operands operands_along_k(const Shape& shape, DataKind kind, uint64_t seed) {
  const int64_t stride = stored_k(shape);
  Operands operands = {.shape = shape,
                       .recipe = Recipe::kGradient,
                       .a = std::vector<uint8_t>(shape.m * stride),
                       .b = std::vector<uint8_t>(shape.n * stride),
                       .a_scales = std::vector<float>(k_blocks(shape) * a_scale_stride(shape)),
                       .b_scales = std::vector<float>(k_blocks(shape) * shape.n)};
  for (uint64_t group = 0; const Segment& segment : segments(shape)) {
    const uint64_t group_seed = random_bits(seed, group++);
    if (segment.k == 0) continue;
    const Operands part =
        test_operands({shape.m, shape.n, segment.k}, Recipe::kGradient, kind, group_seed);
    place_rows(part.a, segment.k, &operands.a[segment.a], stride);
    place_rows(part.b, segment.k, &operands.b[segment.b], stride);
    std::ranges::copy(part.a_scales, operands.a_scales.begin() + segment.a_scales);
    std::ranges::copy(part.b_scales, operands.b_scales.begin() + segment.b_scales);
  }
  return operands;
}

}  // namespace

RealMatrix test_matrix(const Shape& shape, Side side, DataKind kind, uint64_t seed) {
  const uint64_t key = random_bits(seed, static_cast<uint64_t>(side));
  const uint64_t values_key = random_bits(key, 0);
  const uint64_t kind_key = random_bits(key, 1);
  const auto read_row = [=](int64_t row, std::span<float> values) {
    fill_normal(random_bits(values_key, row), values);
    switch (kind) {
      case DataKind::kNormal:
        break;
      case DataKind::kScaled:
        scale_blocks(kind_key, side == Side::kA ? row : row / kScaleBlock, values);
        break;
      case DataKind::kOutliers:
        if (side == Side::kA) add_outlier(kind_key, row, values);
        break;
      case DataKind::kPositive:
        for (float& value : values) value = std::abs(value);
        break;
    }
  };
  return {.rows = side == Side::kA ? shape.m : shape.n, .columns = shape.k, .read_row = read_row};
}

Operands test_operands(const Shape& shape, Recipe recipe, DataKind kind, uint64_t seed) {
  if (!shape.groups.empty() && recipe == Recipe::kBf16) {
    return grouped_bf16_operands(shape, kind, seed);
  }
  if (shape.layout == Layout::kAlongK) return operands_along_k(shape, kind, seed);
  if (!shape.groups.empty()) return grouped_operands(shape, kind, seed);
  return quantize_operands(test_matrix(shape, Side::kA, kind, seed),
                           test_matrix(shape, Side::kB, kind, seed), recipe);
}

}  // namespace stepgemm
