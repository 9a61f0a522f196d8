#include "common/files/tensor_input.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/text.h"

namespace stepgemm {
namespace {

// Paths and tensor names may both hold colons: the file is the longest prefix that exists.
std::string file_of(const std::string& argument) {
  for (size_t end = argument.size(); end > 0; --end) {
    if (end < argument.size() && argument[end] != ':') continue;
    std::error_code ignored;
    if (std::filesystem::exists(argument.substr(0, end), ignored)) return argument.substr(0, end);
  }
  return argument.substr(0, argument.rfind(':'));
}

// NAME[3].T
struct Selection {
  std::string name;
  std::optional<int64_t> expert = std::nullopt;
  bool transposed = false;
};

Selection parse_selection(const Checkpoint& checkpoint, std::string_view text) {
  if (checkpoint.contains(std::string(text))) return {std::string(text)};
  const bool transposed = text.ends_with(".T");
  if (transposed) text.remove_suffix(2);
  const size_t open = text.ends_with(']') ? text.rfind('[') : std::string_view::npos;
  const auto expert = parse_number<int64_t>(text.substr(open + 1, text.size() - open - 2));
  const bool has_expert = open != std::string_view::npos && expert;
  return {std::string(has_expert ? text.substr(0, open) : text), has_expert ? expert : std::nullopt,
          transposed};
}

StoredMatrix select_matrix(const StoredTensor& tensor, const Selection& selection) {
  tensor.require_floats();
  const bool is_stack = tensor.shape.size() == 3 && !tensor.bytes.empty();
  if (is_stack && selection.expert >= 0 && selection.expert < tensor.shape[0]) {
    return {tensor[*selection.expert], selection.transposed};
  }
  if (is_stack) {
    throw InputError(
        fmt::format("tensor {0} is no matrix, but a stack: name one of {1}[0] to {1}[{2}]",
                    tensor.description(), tensor.name, tensor.shape[0] - 1));
  }
  if (tensor.shape.size() != 2 || tensor.bytes.empty()) {
    throw InputError(fmt::format("tensor {} is no matrix: it needs 2 dimensions, neither empty",
                                 tensor.description()));
  }
  if (selection.expert) {
    throw InputError(
        fmt::format("tensor {} is one matrix, so it takes no index", tensor.description()));
  }
  return {tensor, selection.transposed};
}

// Whatever their name says, they all multiply the values.
StoredTensor find_scales(Checkpoint& checkpoint, const StoredTensor& weight) {
  const std::string layer = weight.name.substr(0, weight.name.rfind('.') + 1);
  std::vector<std::string> names = {
      weight.name + "_scale_inv", weight.name + "_scale",
      weight.name == layer + "weight" ? layer + "scale" : weight.name + "_weight_scale"};
  const auto is_there = [&](const std::string& name) { return checkpoint.contains(name); };
  if (std::ranges::none_of(names, is_there)) checkpoint.add_other_shards();
  if (std::ranges::none_of(names, is_there)) {
    throw InputError(fmt::format(
        "tensor {} needs its scales, but {} has no tensor '{}'. The tensors beside it are {}",
        weight.description(), checkpoint.path().string(), fmt::join(names, "' or '"),
        checkpoint.some_names(layer, weight.name)));
  }
  std::erase_if(names, std::not_fn(is_there));
  if (names.size() > 1) {
    throw InputError(fmt::format("the scales of {} are ambiguous: they may be '{}'",
                                 weight.description(), fmt::join(names, "' or '")));
  }
  // An offset, another order of the columns, or a second scale. Offsets of 0 are common.
  for (const char* ending : {"_zero_point", "_g_idx", "_scale_2", "_global_scale"}) {
    if (!is_there(weight.name + ending)) continue;
    const StoredTensor other = checkpoint.at(weight.name + ending);
    if (other.bytes.find_first_not_of('\0') == std::string_view::npos) continue;
    throw InputError(fmt::format("the values of {} also depend on {}, which is not supported",
                                 weight.description(), other.description()));
  }
  return checkpoint.at(names.front());
}

// The size of the blocks follows from the shapes of the two tensors.
StoredScales read_scales(StoredTensor tensor, const StoredTensor& weight,
                         std::optional<int64_t> expert, const StoredMatrix& matrix) {
  constexpr int64_t kMxBlock = 32;
  const std::string description = tensor.description();
  const bool is_bytes = tensor.dtype == "U8";
  if (is_bytes) tensor.dtype = "F8_E8M0";
  tensor.require_floats();
  if (expert && tensor.size() != 1) {
    if (tensor.shape[0] != weight.shape[0]) {
      throw InputError(fmt::format("the scales {} do not fit {}: each expert needs its own",
                                   description, weight.description()));
    }
    tensor = tensor[*expert];
  }
  std::vector<int64_t> shape = tensor.size() == 1 ? std::vector<int64_t>() : tensor.shape;
  if (shape.size() == 4 && shape[1] == 1 && shape[3] == 1) shape = {shape[0], shape[2]};
  if (matrix.transposed && shape.size() == 1 && matrix.rows() == matrix.columns()) {
    throw InputError(
        fmt::format("the scales {} are ambiguous: they may be for the rows or the "
                    "columns of {}",
                    description, matrix.description()));
  }
  if (matrix.transposed) std::ranges::reverse(shape);
  const ScaleGrid grid =
      scale_grid_of(matrix.description(), matrix.rows(), matrix.columns(), description, shape);
  if (is_bytes && grid.block_columns > kMxBlock) {
    throw InputError(
        fmt::format("the scales {} are ambiguous: only in MXFP8, whose blocks are {} "
                    "wide, are bytes known to be exponents",
                    description, kMxBlock));
  }

  StoredScales scales = {grid, std::vector<float>(tensor.size())};
  for (int64_t row = 0; row < grid.rows; ++row) {
    tensor.read(matrix.transposed ? row : row * grid.columns, matrix.transposed ? grid.rows : 1,
                std::span(scales.values).subspan(row * grid.columns, grid.columns));
  }
  if (!std::ranges::all_of(scales.values, [](float scale) { return std::isfinite(scale); })) {
    throw InputError(fmt::format("the scales {} hold a NaN or an infinity", description));
  }
  return scales;
}

// Empty if elements that share a scale in `layout` have different ones in the file.
std::optional<std::vector<float>> scales_in_layout(const StoredScales& stored, int64_t rows,
                                                   int64_t columns, const ScaleLayout& layout) {
  std::vector<float> scales(layout.size());
  const int64_t step = std::min(stored.grid.block_columns, kScaleBlock);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += step) {
      const float of_block =
          stored.at(row - row % layout.block_rows(), column - column % layout.block_columns());
      if (stored.at(row, column) != of_block) return std::nullopt;
      scales[layout.index(row, column)] = of_block;
    }
  }
  return scales;
}

}  // namespace

TensorInput::TensorInput(const std::string& argument) : checkpoint_(file_of(argument)) {
  const size_t first = std::min(checkpoint_.path().string().size() + 1, argument.size());
  const Selection selection = parse_selection(checkpoint_, argument.substr(first));
  const StoredTensor tensor = checkpoint_.at(selection.name);
  matrix_ = select_matrix(tensor, selection);
  if (tensor.dtype != "F8_E4M3") return;
  scales_ = read_scales(find_scales(checkpoint_, tensor), tensor, selection.expert, matrix_);
}

RealMatrix TensorInput::real_values() const {
  const auto read_row = [this](int64_t row, std::span<float> values) {
    matrix_.tensor.read(matrix_.index(row, 0), matrix_.index(0, 1), values);
    for (int64_t column = 0; column < matrix_.columns(); ++column) {
      if (scales_) values[column] *= scales_->at(row, column);
      if (std::isinf(values[column])) {
        throw InputError(fmt::format("{} is infinite at [{}, {}], and operands must be finite",
                                     matrix_.description(), row, column));
      }
    }
  };
  return {matrix_.rows(), matrix_.columns(), read_row};
}

QuantizedMatrix TensorInput::load(Recipe recipe, Side side) const {
  const int64_t rows = matrix_.rows();
  const int64_t columns = matrix_.columns();
  if (scales_ && has_scales(recipe)) {
    const ScaleLayout layout(recipe, side, rows, columns);
    if (auto scales = scales_in_layout(*scales_, rows, columns, layout)) {
      std::vector<uint8_t> values(rows * columns);
      for (int64_t i = 0; i < rows * columns; ++i) {
        values[i] = matrix_.tensor.bytes[matrix_.index(i / columns, i % columns)];
      }
      return {std::move(values), std::move(*scales)};
    }
    fmt::print(stderr,
               "Requantizing {}, which adds rounding error: it has a scale for each {}x{} block, "
               "and this step takes one for each {}x{}.\n",
               matrix_.description(), scales_->grid.block_rows, scales_->grid.block_columns,
               layout.block_rows(), layout.block_columns());
  }
  return quantize(real_values(), recipe, side);
}

Shape product_shape(const StoredMatrix& a, const StoredMatrix& b) {
  require_k_major(a.description(), a.columns(), b.description(), b.rows(), b.columns());
  const Shape shape{.m = a.rows(), .n = b.rows(), .k = a.columns()};
  validate_shape(shape);
  return shape;
}

}  // namespace stepgemm
