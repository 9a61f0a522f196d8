// From real values to E4M3 and scales, by either recipe.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// Keeps the scale of a block of zeros above zero.
constexpr float kMinAmax = 1e-4F;

enum class Side : uint8_t { kA, kB };

// A matrix that is produced a row at a time, so that it never has to fit in memory as FP32.
struct RealMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
  // Called from several threads at once, and more than once for a row.
  std::function<void(int64_t row, std::span<float> values)> read_row;
};

// Which elements of one operand share a scale, and where that scale is stored.
class ScaleLayout {
 public:
  ScaleLayout(Scales scales, int64_t rows, int64_t columns, int64_t granularity = kScaleBlock);
  ScaleLayout(Recipe recipe, Side side, int64_t rows, int64_t columns)
      : ScaleLayout(side == Side::kA ? facts_of(recipe).a_scales : facts_of(recipe).b_scales, rows,
                    columns) {}

  [[nodiscard]] int64_t block_rows() const { return block_rows_; }
  [[nodiscard]] int64_t block_columns() const { return block_columns_; }
  // The number of scales, padding included.
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int64_t index(int64_t row, int64_t column) const {
    return row / block_rows_ * row_stride_ + column / block_columns_ * column_stride_;
  }

 private:
  int64_t block_rows_;
  int64_t block_columns_;
  int64_t row_stride_ = 0;
  int64_t column_stride_ = 0;
  int64_t size_ = 1;
};

// One side of Operands.
struct QuantizedMatrix {
  std::vector<uint8_t> values;
  std::vector<float> scales;
};

// Element `index` of BF16 values that are held as bytes.
inline uint16_t load_bf16(std::span<const uint8_t> bytes, int64_t index) {
  uint16_t bits = 0;
  std::memcpy(&bits, &bytes[index * sizeof(bits)], sizeof(bits));
  return bits;
}
inline void store_bf16(std::span<uint8_t> bytes, int64_t index, uint16_t bits) {
  std::memcpy(&bytes[index * sizeof(bits)], &bits, sizeof(bits));
}

// Each scale is max(amax, 1e-4) / 448, perhaps rounded up to a power of two. A NaN stays a NaN, and
// does not count towards amax.
QuantizedMatrix quantize(const RealMatrix& matrix, const ScaleLayout& layout,
                         bool power_of_two = false);
// The same for an operand. The recipe kBf16 only rounds.
QuantizedMatrix quantize(const RealMatrix& matrix, Recipe recipe, Side side);

Operands make_operands(const Shape& shape, Recipe recipe, QuantizedMatrix a, QuantizedMatrix b);

// Quantizes both sides, which must have the same number of columns.
Operands quantize_operands(const RealMatrix& a, const RealMatrix& b, Recipe recipe);

}  // namespace stepgemm
