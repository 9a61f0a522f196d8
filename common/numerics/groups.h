// Where the groups of a Shape lie in A, B, D and their scales.
#pragma once

#include <cstdint>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// One group, as a dense multiplication within the whole.
struct Segment {
  int64_t first_row = 0;  // of D
  int64_t rows = 0;       // that are valid
  int64_t room = 0;       // those rows, and the padding after them
  int64_t k = 0;
  // Where its data begins, in elements.
  int64_t a = 0;
  int64_t b = 0;
  int64_t a_scales = 0;
  int64_t b_scales = 0;
};

// A shape without groups has one segment.
std::vector<Segment> segments(const Shape& shape);

// The rows that need a result.
int64_t valid_rows(const Shape& shape);

// The products that the valid rows need. It is a double, because it can overflow 64 bits.
double multiply_adds(const Shape& shape);

// The least traffic: A, B and the valid rows of D, for each group that has something to multiply.
// A D that is added to is both read and written.
int64_t least_bytes(const Shape& shape, Recipe recipe = Recipe::kBlock);

// What a grouped kernel is told. Masked and along K: each group's count. Contiguous: each row's
// group, and -1 for padding. A shape without groups is one full group in either layout.
std::vector<int32_t> group_counts(const Shape& shape);
std::vector<int32_t> row_groups(const Shape& shape);

}  // namespace stepgemm
