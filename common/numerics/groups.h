// Where the groups of a Shape lie in A, B, D and their scales.
#pragma once

#include <cstdint>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// One group, as a dense multiplication within the whole.
struct Segment {
  int64_t first_row = 0;  // of A and D
  int64_t rows = 0;       // that are valid
  int64_t room = 0;       // those rows, and the padding after them
  // Where its data begins, in elements.
  int64_t b = 0;
  int64_t a_scales = 0;
  int64_t b_scales = 0;
};

// A shape without groups has one segment.
std::vector<Segment> segments(const Shape& shape);

// The rows that need a result.
int64_t valid_rows(const Shape& shape);

// The least traffic: the valid rows of A and D, and the B of each group that has a row.
int64_t least_bytes(const Shape& shape, Recipe recipe = Recipe::kBlock);

// What a grouped kernel is told. Masked: each group's count. Contiguous: each row's group, and -1
// for padding. A shape without groups is one full group in either layout.
std::vector<int32_t> group_counts(const Shape& shape);
std::vector<int32_t> row_groups(const Shape& shape);

}  // namespace stepgemm
