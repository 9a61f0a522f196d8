// Every rule about how operands lie in memory: majorness, strides, alignment, groups, and the
// shapes and kinds of scales. Each function throws InputError that says what was expected and what
// came.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/numerics/problem.h"

namespace stepgemm {

// TMA needs rows of a multiple of 16 bytes: 8 BF16 values in D, and 16 E4M3 values in A and B.
constexpr int64_t kMultipleOfN = 8;
constexpr int64_t kMultipleOfK = 16;

// Extents and strides. It returns the message, for the caller to name the shape as it was written.
std::optional<std::string> broken_shape_rule(const Shape& shape);

// K must be the contiguous extent of both operands. `a` and `b` describe them for the message.
void require_k_major(std::string_view a, int64_t a_columns, std::string_view b, int64_t b_rows,
                     int64_t b_columns);

// Of contiguous groups. `written` is the text that it was read from.
void require_alignment(int64_t alignment, std::string_view written);

// `shape` with its groups laid out so, if they fit. A shape without groups stays as it is.
Shape in_layout(Shape shape, Layout layout);

// A row-major grid of scales, and the block of the matrix that each one is for.
struct ScaleGrid {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t block_rows = 0;
  int64_t block_columns = 0;
};

// What scales of this shape mean for a matrix of `rows` and `columns`.
ScaleGrid scale_grid_of(std::string_view matrix, int64_t rows, int64_t columns,
                        std::string_view scales, std::span<const int64_t> scale_shape);

// A kernel takes the scales of one recipe.
void require_recipe(std::string_view kernel, Recipe expected, Recipe given);

// The sizes of A, B and their scales must be those of their shape and recipe.
void require_operands(const Operands& operands);

// Step 20's matrices and scales.
struct Cast;
struct PackedLayout;
void require_extent(std::string_view name, int64_t extent);
void require_cast(const Cast& cast);
void require_packed(const PackedLayout& layout);

}  // namespace stepgemm
