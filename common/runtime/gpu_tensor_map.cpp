#include "common/runtime/gpu_tensor_map.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "common/errors.h"
#include "common/runtime/driver.h"

namespace stepgemm {
namespace {

constexpr int kRank = 2;

CUtensorMapDataType data_type(Element element) {
  if (element == Element::kE4m3) return CU_TENSOR_MAP_DATA_TYPE_UINT8;  // TMA has no FP8 type
  return element == Element::kBf16 ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
                                   : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
}

CUtensorMapSwizzle swizzle(int bytes) {
  switch (bytes) {
    case 0:
      return CU_TENSOR_MAP_SWIZZLE_NONE;
    case 32:
      return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64:
      return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128:
      return CU_TENSOR_MAP_SWIZZLE_128B;
    default:
      throw KernelFault(fmt::format("TMA swizzles by 32, 64 or 128 bytes, not by {}", bytes));
  }
}

}  // namespace

TensorMap encode_tensor_map(const TensorMapSpec& spec) {
  // The contiguous dimension comes first, and has no entry among the strides.
  const std::array<cuuint64_t, kRank> size = {static_cast<cuuint64_t>(spec.columns),
                                              static_cast<cuuint64_t>(spec.rows)};
  const cuuint64_t row_bytes = spec.row_stride * element_bytes(spec.element);
  const std::array<cuuint32_t, kRank> box = {static_cast<cuuint32_t>(spec.box_columns),
                                             static_cast<cuuint32_t>(spec.box_rows)};
  const std::array<cuuint32_t, kRank> every_element = {1, 1};

  CUtensorMap map = {};
  const CUresult result = DRIVER_FUNCTION(cuTensorMapEncodeTiled)(
      &map, data_type(spec.element), kRank, const_cast<void*>(spec.data), size.data(), &row_bytes,
      box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(spec.swizzle_bytes),
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS) {
    throw KernelFault(
        fmt::format("TMA cannot copy {}x{} boxes with swizzle {} from a {}x{} matrix of {}-byte "
                    "elements, whose rows are {} bytes apart (driver error {}). The address, the "
                    "stride and a box's row must be multiples of 16 bytes; a box has at most 256 "
                    "elements a side, and its row fits the swizzle",
                    spec.box_rows, spec.box_columns, spec.swizzle_bytes, spec.rows, spec.columns,
                    element_bytes(spec.element), row_bytes, static_cast<int>(result)));
  }
  return std::bit_cast<TensorMap>(map);
}

}  // namespace stepgemm
