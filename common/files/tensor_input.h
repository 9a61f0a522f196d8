// An operand that comes from a checkpoint. docs/reference/tensor-files.md says whose conventions
// these are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/files/checkpoint.h"
#include "common/numerics/layout_rules.h"
#include "common/numerics/quantize.h"

namespace stepgemm {

// A tensor of two dimensions, or its transpose.
struct StoredMatrix {
  StoredTensor tensor;
  bool transposed = false;

  [[nodiscard]] int64_t rows() const { return tensor.shape[transposed ? 1 : 0]; }
  [[nodiscard]] int64_t columns() const { return tensor.shape[transposed ? 0 : 1]; }
  [[nodiscard]] int64_t index(int64_t row, int64_t column) const {
    return transposed ? column * rows() + row : row * columns() + column;
  }
  [[nodiscard]] std::string description() const {
    return (transposed ? "the transpose of " : "") + tensor.description();
  }
};

// The scales that a checkpoint stores beside an FP8 tensor.
struct StoredScales {
  ScaleGrid grid;
  std::vector<float> values;

  [[nodiscard]] float at(int64_t row, int64_t column) const {
    return values[row / grid.block_rows * grid.columns + column / grid.block_columns];
  }
};

class TensorInput {
 public:
  // Takes FILE:TENSOR, or FILE if it holds one tensor. TENSOR[3] is one expert of a stack, and a
  // last .T transposes. Does not read the matrix yet. Throws InputError.
  explicit TensorInput(const std::string& argument);

  [[nodiscard]] const std::set<std::filesystem::path>& files() const { return checkpoint_.files(); }
  [[nodiscard]] const StoredMatrix& matrix() const { return matrix_; }

  // With their scales applied. This object must outlive the result.
  [[nodiscard]] RealMatrix real_values() const;

  // FP8 values stay as they are if the recipe can hold their scales exactly. Otherwise they are
  // quantized again, with a note on stderr. Throws InputError if a value is infinite.
  [[nodiscard]] QuantizedMatrix load(Recipe recipe, Side side) const;

 private:
  Checkpoint checkpoint_;
  StoredMatrix matrix_;
  std::optional<StoredScales> scales_;
};

// The shape of A x B^T. Throws InputError if their K differs, or the shape breaks a rule.
Shape product_shape(const StoredMatrix& a, const StoredMatrix& b);

}  // namespace stepgemm
