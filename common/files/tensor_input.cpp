#include "common/files/tensor_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/numerics/layout_rules.h"

namespace stepgemm {
namespace {

const Tensor& find_matrix(const TensorFile& file, const std::string& name) {
  if (name.empty() && file.tensors().size() != 1) {
    throw InputError(fmt::format(
        "{0} holds {1} tensors: name one, as in {0}:{2}", file.path().string(),
        file.tensors().size(), file.tensors().empty() ? "TENSOR" : file.tensors().begin()->first));
  }
  const Tensor& tensor = name.empty() ? file.tensors().begin()->second : file.at(name);
  tensor.require_floats();
  if (tensor.shape.size() != 2 || tensor.bytes.empty()) {
    throw InputError(fmt::format("tensor {} is no matrix: it needs 2 dimensions, neither empty",
                                 tensor.description()));
  }
  return tensor;
}

// The size of the blocks follows from the shapes of the two tensors.
StoredScales scale_grid(const Tensor& matrix, const Tensor& scales) {
  const int64_t rows = matrix.shape[0];
  const int64_t columns = matrix.shape[1];
  const ScaleGrid grid =
      scale_grid_of(matrix.description(), rows, columns, scales.description(), scales.shape);
  return {.block_rows = grid.block_rows,
          .block_columns = grid.block_columns,
          .grid_columns = grid.columns,
          .values = std::vector<float>(grid.rows * grid.columns)};
}

StoredScales read_scales(const TensorFile& file, const Tensor& matrix) {
  const auto found = file.tensors().find(matrix.name + "_scale_inv");
  if (found == file.tensors().end()) {
    throw InputError(fmt::format("tensor {} needs its scales, but {} has no tensor '{}_scale_inv'",
                                 matrix.description(), file.path().string(), matrix.name));
  }
  const Tensor& tensor = found->second;
  tensor.require_floats();
  StoredScales scales = scale_grid(matrix, tensor);
  tensor.read(0, scales.values);
  if (!std::ranges::all_of(scales.values, [](float scale) { return std::isfinite(scale); })) {
    throw InputError(fmt::format("the scales {} hold a NaN or an infinity", tensor.description()));
  }
  return scales;
}

// Empty if elements that share a scale in `layout` have different ones in the file.
std::optional<std::vector<float>> scales_in_layout(const StoredScales& stored, int64_t rows,
                                                   int64_t columns, const ScaleLayout& layout) {
  std::vector<float> scales(layout.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kScaleBlock) {
      const float of_block =
          stored.at(row - row % layout.block_rows(), column - column % layout.block_columns());
      if (stored.at(row, column) != of_block) return std::nullopt;
      scales[layout.index(row, column)] = of_block;
    }
  }
  return scales;
}

}  // namespace

// Paths and tensor names may both hold colons: the file is the longest prefix that exists.
TensorInput::Address TensorInput::parse_address(const std::string& argument) {
  const auto exists = [](const std::string& file) {
    std::error_code ignored;
    return std::filesystem::exists(file, ignored);
  };
  if (exists(argument)) return {argument, ""};
  for (size_t colon = argument.size(); colon-- > 0;) {
    if (argument[colon] == ':' && exists(argument.substr(0, colon))) {
      return {argument.substr(0, colon), argument.substr(colon + 1)};
    }
  }
  return {argument.substr(0, argument.rfind(':')), ""};
}

TensorInput::TensorInput(const std::string& argument) : TensorInput(parse_address(argument)) {}

TensorInput::TensorInput(const Address& address)
    : file_(address.file), tensor_(find_matrix(file_, address.tensor)) {
  if (tensor_.dtype == "F8_E4M3") scales_ = read_scales(file_, tensor_);
}

void TensorInput::read_real_row(int64_t row, std::span<float> values) const {
  tensor_.read(row * columns(), values);
  for (int64_t column = 0; column < columns(); ++column) {
    if (scales_) values[column] *= scales_->at(row, column);
    if (std::isinf(values[column])) {
      throw InputError(fmt::format("tensor {} is infinite at [{}, {}], and operands must be finite",
                                   tensor_.description(), row, column));
    }
  }
}

QuantizedMatrix TensorInput::load(Recipe recipe, Side side) const {
  if (scales_ && recipe != Recipe::kBf16) {
    const ScaleLayout layout(recipe, side, rows(), columns());
    if (auto scales = scales_in_layout(*scales_, rows(), columns(), layout)) {
      return {.values = {tensor_.bytes.begin(), tensor_.bytes.end()}, .scales = std::move(*scales)};
    }
    fmt::print(stderr,
               "Requantizing {}, which adds rounding error: it has a scale for each {}x{} block, "
               "and this step takes one for each {}x{}.\n",
               tensor_.description(), scales_->block_rows, scales_->block_columns,
               layout.block_rows(), layout.block_columns());
  }
  const auto read_row = [this](int64_t row, std::span<float> values) {
    read_real_row(row, values);
  };
  return quantize({.rows = rows(), .columns = columns(), .read_row = read_row}, recipe, side);
}

Shape product_shape(const TensorInput& a, const TensorInput& b) {
  require_k_major(a.tensor().description(), a.columns(), b.tensor().description(), b.rows(),
                  b.columns());
  const Shape shape{.m = a.rows(), .n = b.rows(), .k = a.columns()};
  validate_shape(shape);
  return shape;
}

}  // namespace stepgemm
