#include "common/numerics/groups.h"

#include <algorithm>

namespace stepgemm {
namespace {

std::vector<Segment> segments_along_k(const Shape& shape) {
  std::vector<Segment> all;
  Segment next = {.rows = shape.m, .room = shape.m};
  for (const int32_t length : shape.groups) {
    next.k = length;
    all.push_back(next);
    const int64_t blocks = ceil_div(length, kScaleBlock);
    next.first_row += shape.m;
    next.a += blocks * kScaleBlock;
    next.b += blocks * kScaleBlock;
    next.a_scales += blocks * a_scale_stride(shape);
    next.b_scales += blocks * shape.n;
  }
  return all;
}

}  // namespace

std::vector<Segment> segments(const Shape& shape) {
  if (shape.layout == Layout::kAlongK) return segments_along_k(shape);
  std::vector<Segment> all;
  Segment next = {.k = shape.k};
  for (const int32_t count : group_counts(shape)) {
    const bool contiguous = shape.layout == Layout::kContiguous;
    next.rows = std::clamp<int64_t>(count, 0, shape.m);
    next.room = contiguous ? round_up(next.rows, shape.alignment) : shape.m;
    all.push_back(next);
    next.first_row += next.room;
    next.a += next.room * shape.k;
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

double multiply_adds(const Shape& shape) {
  double sum = 0;
  for (const Segment& group : segments(shape)) sum += static_cast<double>(group.rows * group.k);
  return sum * static_cast<double>(shape.n);
}

int64_t least_bytes(const Shape& shape, Recipe recipe) {
  const int64_t d_bytes = int64_t{adds_to_d(recipe) ? 2 : 1} * output_element_bytes(recipe);
  int64_t bytes = 0;
  for (const Segment& group : segments(shape)) {
    if (group.rows == 0 || group.k == 0) continue;
    bytes +=
        (group.rows + shape.n) * group.k * operand_bytes(recipe) + group.rows * shape.n * d_bytes;
  }
  return bytes;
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
