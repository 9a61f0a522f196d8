#include "common/numerics/layout_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/errors.h"
#include "common/numerics/cast.h"
#include "common/numerics/quantize.h"

namespace stepgemm {
namespace {

// Kernels hold M, N and K in 32 bits, and round them up to whole tiles.
constexpr int64_t kSizeLimit = (int64_t{1} << 31) - 1024;
// A warpgroup multiplies this many rows by one B.
constexpr int64_t kMultipleOfAlignment = 64;

std::string stride_rule(std::string_view name, int64_t multiple, int64_t given) {
  return fmt::format(
      "{} must be a positive multiple of {}, but is {}: TMA needs rows of a multiple of 16 bytes",
      name, multiple, given);
}

void require_group_sizes(const Shape& shape) {
  const bool along_k = shape.layout == Layout::kAlongK;
  const int64_t most = along_k ? shape.k : shape.m;
  for (size_t group = 0; group < shape.groups.size(); ++group) {
    const int32_t size = shape.groups[group];
    if (size >= 0 && size <= most) continue;
    throw InputError(fmt::format(
        "bad groups: group {} has '{}' {}, but needs a whole number from 0 to {}, which is {}",
        group, size, along_k ? "of K" : "rows", along_k ? "K" : "M", most));
  }
}

void require_total_size(const Shape& shape) {
  const bool along_k = shape.layout == Layout::kAlongK;
  const int64_t rows = group_count(shape) * round_up(shape.m, shape.alignment);
  const int64_t largest = std::max(rows, along_k ? stored_k(shape) : group_count(shape) * shape.n);
  if (largest < kSizeLimit) return;
  throw InputError(fmt::format(
      "the groups are too large: together they must have fewer than {} {}, but have {}", kSizeLimit,
      along_k ? "rows of D, and columns of A" : "rows of A, and of B", largest));
}

void require_size(std::string_view name, size_t given, int64_t matrices, int64_t each) {
  if (static_cast<int64_t>(given) == matrices * each) return;
  throw InputError(
      fmt::format("{} must have {} elements for this shape and recipe, but came with {}", name,
                  matrices * each, given));
}

}  // namespace

std::optional<std::string> broken_shape_rule(const Shape& shape) {
  if (shape.m < 1) return fmt::format("M must be at least 1, but is {}", shape.m);
  if (std::max({shape.m, shape.n, shape.k}) >= kSizeLimit) {
    return fmt::format("it is too large: M, N and K must each be below the limit of {}",
                       kSizeLimit);
  }
  if (shape.n < 1 || shape.n % kMultipleOfN != 0) return stride_rule("N", kMultipleOfN, shape.n);
  if (shape.k < 1 || shape.k % kMultipleOfK != 0) return stride_rule("K", kMultipleOfK, shape.k);
  return std::nullopt;
}

void require_k_major(std::string_view a, int64_t a_columns, std::string_view b, int64_t b_rows,
                     int64_t b_columns) {
  if (a_columns == b_columns) return;
  throw InputError(fmt::format(
      "K does not match: A is {} with K = {}, and B is {} with K = {}. A must be [M, K] and B "
      "[N, K]{}",
      a, a_columns, b, b_columns, a_columns == b_rows ? ", so B probably needs transposing" : ""));
}

void require_alignment(int64_t alignment, std::string_view written) {
  if (alignment > 0 && alignment % kMultipleOfAlignment == 0) return;
  throw InputError(fmt::format("bad alignment '{}': it must be a positive multiple of {}", written,
                               kMultipleOfAlignment));
}

Shape in_layout(Shape shape, Layout layout) {
  if (shape.groups.empty()) return shape;
  if (shape.top != 0) throw InputError("only steps 22 to 24 take a layer of experts");
  shape.layout = layout;
  if (layout == Layout::kAlongK && shape.alignment != kScaleBlock) {
    throw InputError(fmt::format(
        "bad alignment '{}': groups along K each begin on a scale block, so it must be {}",
        shape.alignment, kScaleBlock));
  }
  require_group_sizes(shape);
  require_total_size(shape);
  return shape;
}

ScaleGrid scale_grid_of(std::string_view matrix, int64_t rows, int64_t columns,
                        std::string_view scales, std::span<const int64_t> scale_shape) {
  constexpr int64_t kFineBlock = 32;
  // A list has a scale for each row. Anything else could as well run along K.
  const bool is_list = scale_shape.size() < 2;
  const int64_t grid_rows = scale_shape.empty() ? 1 : scale_shape[0];
  const int64_t grid_columns = is_list ? 1 : scale_shape[1];
  // Two of these give the same grid only if they mean the same.
  const std::array<std::pair<int64_t, int64_t>, 6> blocks = {{{rows, columns},
                                                              {1, columns},
                                                              {1, kScaleBlock},
                                                              {kScaleBlock, kScaleBlock},
                                                              {1, kFineBlock},
                                                              {kFineBlock, kFineBlock}}};
  std::string known;
  for (const auto& [height, width] : blocks) {
    const ScaleGrid grid = {ceil_div(rows, height), ceil_div(columns, width), height, width};
    const bool has_rank = is_list ? height == 1 || height == rows : scale_shape.size() == 2;
    if (has_rank && grid.rows == grid_rows && grid.columns == grid_columns) return grid;
    known +=
        fmt::format("\n  [{}, {}] for blocks of {}x{}", grid.rows, grid.columns, height, width);
  }
  throw InputError(fmt::format("the scales {} do not fit {}. Their shape must be one of:{}", scales,
                               matrix, known));
}

void require_recipe(std::string_view kernel, Recipe expected, Recipe given) {
  if (expected == given) return;
  throw InputError(fmt::format("{} takes operands of the recipe '{}', but these are of '{}'",
                               kernel, recipe_name(expected), recipe_name(given)));
}

void require_operands(const Operands& operands) {
  const Shape& shape = operands.shape;
  const bool along_k = shape.layout == Layout::kAlongK;
  const int64_t k = stored_k(shape);
  const int64_t b_matrices = along_k ? 1 : group_count(shape);
  const auto scales = [&](Side side, int64_t rows) {
    return has_scales(operands.recipe) ? ScaleLayout(operands.recipe, side, rows, k).size() : 0;
  };
  require_size("A", operands.a.size() / operand_bytes(operands.recipe), 1,
               (along_k ? shape.m : stored_rows(shape)) * k);
  require_size("B", operands.b.size() / operand_bytes(operands.recipe), b_matrices, shape.n * k);
  require_size("A's scales", operands.a_scales.size(),
               shape.layout == Layout::kMasked ? group_count(shape) : 1,
               scales(Side::kA, a_scale_stride(shape)));
  require_size("B's scales", operands.b_scales.size(), b_matrices, scales(Side::kB, shape.n));
}

void require_extent(std::string_view name, int64_t extent) {
  if (extent >= 1 && extent < kSizeLimit) return;
  throw InputError(fmt::format("{}: expected 1 to {}, got {}", name, kSizeLimit - 1, extent));
}

void require_cast(const Cast& cast) {
  constexpr int64_t kMultipleOfColumns = 8;  // 16 bytes of BF16
  constexpr int64_t kFineGranularity = 32;
  require_extent("the input's rows", cast.rows);
  require_extent("the input's columns", cast.columns);
  if (cast.columns % kMultipleOfColumns != 0) {
    throw InputError(fmt::format("the input's columns: expected a multiple of {}, got {}",
                                 kMultipleOfColumns, cast.columns));
  }
  if (cast.granularity != kScaleBlock && cast.granularity != kFineGranularity) {
    throw InputError(fmt::format("the granularity: expected {} or {}, got {}", kScaleBlock,
                                 kFineGranularity, cast.granularity));
  }
}

void require_packed(const PackedLayout& layout) {
  require_extent("the scales' rows", layout.rows);
  for (const int32_t blocks : layout.group_blocks) {
    if (blocks != 0) require_extent("the K blocks of a group that is not empty", blocks);
  }
}

}  // namespace stepgemm
