#include "library/python/layouts.h"

#include <algorithm>

#include "library/tensor_rules.h"

namespace stepgemm::python {
namespace {

struct Dimension {
  int64_t extent = 1;
  int64_t stride = 0;

  // The stride of an extent of 1 means nothing.
  [[nodiscard]] bool has_stride(int64_t wanted) const { return extent == 1 || stride == wanted; }
};

// Counted from the end, where 1 is the last dimension. One that it lacks has the extent 1.
Dimension dimension(const Tensor& tensor, int from_end) {
  const int index = tensor.rank - from_end;
  return index < 0 ? Dimension() : Dimension{tensor.shape[index], tensor.strides[index]};
}

// As library/gemm_rules.cpp wants a 16-bit operand that lies by columns.
bool suits_transposed(const Tensor& tensor) {
  constexpr int kChunkValues = 8;
  constexpr int kBoxLines = 64;
  const Dimension k = dimension(tensor, 1);
  const Dimension groups = dimension(tensor, 3);
  const bool are_stacked = k.extent % kBoxLines == 0 && groups.has_stride(k.extent * k.stride);
  return dimension(tensor, 2).extent % kChunkValues == 0 && (tensor.rank < 3 || are_stacked) &&
         !needs_copy(tensor, {.by_columns = true});
}

}  // namespace

bool needs_copy(const Tensor& tensor, const Layout& layout) {
  const Dimension along = dimension(tensor, layout.by_columns ? 2 : 1);
  const Dimension across = dimension(tensor, layout.by_columns ? 1 : 2);
  if (along.extent == 0 || across.extent == 0) return false;
  // A single column of K lies by columns, whatever its other stride is.
  const bool is_column = layout.has_either_order && along.extent == 1 && across.stride == 1;
  if (is_column || !along.has_stride(1)) {
    if (layout.may_transpose || across.extent == 1 || across.stride != 1) return true;
    const bool has_16_bits = library::type_bytes(tensor.type) == 2;
    return has_16_bits && !(layout.has_either_order && suits_transposed(tensor));
  }

  // The alignment is a power of two, so one mask tests the address and all strides at once.
  auto bits = reinterpret_cast<uintptr_t>(tensor.data);
  if (layout.has_gaps) {
    if (across.extent > 1 && across.stride < along.extent) return true;
    for (const Dimension& outer : {across, dimension(tensor, 3)}) {
      if (outer.extent > 1) bits |= outer.stride * library::type_bytes(tensor.type);
    }
  } else if (!across.has_stride(along.extent)) {
    return true;
  }
  return (bits & (layout.alignment - 1)) != 0;
}

std::vector<int64_t> strides_of_copy(const Tensor& tensor, const Layout& layout) {
  const int64_t length = dimension(tensor, layout.by_columns ? 2 : 1).extent;
  const int64_t lines = dimension(tensor, layout.by_columns ? 1 : 2).extent;
  const int64_t multiple =
      layout.has_gaps ? layout.alignment / library::type_bytes(tensor.type) : 1;
  const int64_t line = (length + multiple - 1) / multiple * multiple;
  std::array<int64_t, Tensor::kMaxRank> strides = {lines * line, line, 1};
  if (layout.by_columns) std::swap(strides[1], strides[2]);
  return {strides.end() - tensor.rank, strides.end()};
}

}  // namespace stepgemm::python
