#include "common/numerics/groups.h"

#include <algorithm>

namespace stepgemm {

std::vector<Segment> segments(const Shape& shape) {
  std::vector<Segment> all;
  Segment next;
  for (const int32_t count : group_counts(shape)) {
    const bool contiguous = shape.layout == Layout::kContiguous;
    next.rows = std::clamp<int64_t>(count, 0, shape.m);
    next.room = contiguous ? round_up(next.rows, shape.alignment) : shape.m;
    all.push_back(next);
    next.first_row += next.room;
    next.b += shape.n * shape.k;
    next.a_scales += contiguous ? next.room : k_blocks(shape) * a_scale_stride(shape);
    next.b_scales += ceil_div(shape.n, kScaleBlock) * k_blocks(shape);
  }
  return all;
}

int64_t valid_rows(const Shape& shape) {
  int64_t rows = 0;
  for (const Segment& segment : segments(shape)) rows += segment.rows;
  return rows;
}

int64_t least_bytes(const Shape& shape, Recipe recipe) {
  const int64_t weights =
      std::ranges::count_if(segments(shape), &Segment::rows) * shape.n * shape.k;
  const int64_t operands = (weights + valid_rows(shape) * shape.k) * operand_bytes(recipe);
  return operands + valid_rows(shape) * shape.n * int{sizeof(uint16_t)};
}

std::vector<int32_t> group_counts(const Shape& shape) {
  return shape.groups.empty() ? std::vector{static_cast<int32_t>(shape.m)} : shape.groups;
}

std::vector<int32_t> row_groups(const Shape& shape) {
  std::vector<int32_t> indices(stored_rows(shape), -1);
  int32_t group = 0;
  for (const Segment& segment : segments(shape)) {
    std::fill_n(indices.begin() + segment.first_row, segment.rows, group++);
  }
  return indices;
}

}  // namespace stepgemm
