// An operand that comes from a safetensors file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/files/safetensors.h"
#include "common/numerics/quantize.h"

namespace stepgemm {

// The scales that a checkpoint stores beside an FP8 tensor: a row-major grid of blocks.
struct StoredScales {
  int64_t block_rows = 0;
  int64_t block_columns = 0;
  int64_t grid_columns = 0;
  std::vector<float> values;

  [[nodiscard]] float at(int64_t row, int64_t column) const {
    return values[row / block_rows * grid_columns + column / block_columns];
  }
};

class TensorInput {
 public:
  // Takes FILE:TENSOR, or FILE if it holds one tensor. Does not read the matrix yet.
  // Throws InputError.
  explicit TensorInput(const std::string& argument);

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] int64_t rows() const { return tensor_.shape[0]; }
  [[nodiscard]] int64_t columns() const { return tensor_.shape[1]; }

  // FP8 values stay as they are if the recipe can hold their scales exactly. Otherwise they are
  // quantized again, with a note on stderr. Throws InputError if a value is infinite.
  [[nodiscard]] QuantizedMatrix load(Recipe recipe, Side side) const;

 private:
  struct Address {
    std::filesystem::path file;
    std::string tensor;
  };

  static Address parse_address(const std::string& argument);
  explicit TensorInput(const Address& address);

  void read_real_row(int64_t row, std::span<float> values) const;

  TensorFile file_;
  Tensor tensor_;
  std::optional<StoredScales> scales_;
};

// The shape of A x B^T. Throws InputError if their K differs, or the shape breaks a rule.
Shape product_shape(const TensorInput& a, const TensorInput& b);

}  // namespace stepgemm
