// Which inputs the binding copies before the library sees them, and into what layout.
#pragma once

#include <cstdint>
#include <vector>

#include "stepgemm.h"

namespace stepgemm::python {

// What the library wants of each matrix of an input. A line is a row, or a column if `by_columns`.
struct Layout {
  bool by_columns = false;
  bool has_gaps = true;  // lines may lie any multiple of `alignment` apart
  int alignment = 16;    // in bytes, of the address too
  // Transposing FP8 in every call would cost more than its GEMM, so the library refuses it.
  bool may_transpose = true;
  // In 16 bits, the library can also read it by columns.
  bool has_either_order = false;
  bool may_be_int64 = false;
};

constexpr Layout kOperand = {.may_transpose = false, .has_either_order = true};
constexpr Layout kGroupedA = {.may_transpose = false};
constexpr Layout kTokenScales = {.by_columns = true, .may_transpose = false};
constexpr Layout kCastInput = {};
constexpr Layout kPacked = {.has_gaps = false};
// The kernels read these with ordinary loads: block scales, and the tables of groups.
constexpr Layout kWords = {.has_gaps = false, .alignment = 4};

constexpr Layout kIds = {.has_gaps = false, .alignment = 4, .may_be_int64 = true};
// A layer's weights are too large to copy in every call. The library refuses any with gaps.
constexpr Layout kLayerWeights = {.may_transpose = false};

bool needs_copy(const Tensor& tensor, const Layout& layout);

std::vector<int64_t> strides_of_copy(const Tensor& tensor, const Layout& layout);

}  // namespace stepgemm::python
