#include "common/emulator/tensor_map.h"

#include <cstring>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

using stepgemm::TensorMap;
using stepgemm::TensorMapSpec;

constexpr uint64_t kSignature = 0x7465'6E73'6F72'6D70;
constexpr int kMaxBoxSide = 256;
constexpr int64_t kMaxSide = int64_t{1} << 32;
constexpr int64_t kMaxStride = int64_t{1} << 40;

struct Encoding {
  uint64_t signature;
  TensorMapSpec spec;
};
static_assert(sizeof(Encoding) <= sizeof(TensorMap));

// What is wrong with it, or null.
const char* objection(const TensorMapSpec& spec) {
  const int element = stepgemm::element_bytes(spec.element);
  const int64_t stride = spec.row_stride * element;
  const int swizzle = spec.swizzle_bytes;
  if (reinterpret_cast<uintptr_t>(spec.data) % kChunkBytes != 0) {
    return "The matrix must start on a multiple of 16 bytes.";
  }
  if (std::min(spec.rows, spec.columns) < 1 || std::max(spec.rows, spec.columns) > kMaxSide) {
    return "A matrix has 1 to 2^32 elements a side.";
  }
  if (stride < 0 || stride >= kMaxStride || stride % kChunkBytes != 0) {
    return "The stride must be a multiple of 16 bytes, below 2^40.";
  }
  if (std::min(spec.box_rows, spec.box_columns) < 1 ||
      std::max(spec.box_rows, spec.box_columns) > kMaxBoxSide) {
    return "A box has 1 to 256 elements a side.";
  }
  if (spec.box_columns * element % kChunkBytes != 0) {
    return "A row of the box must be a multiple of 16 bytes.";
  }
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128) {
    return "A swizzle has 32, 64 or 128 bytes.";
  }
  if (swizzle != 0 && spec.box_columns * element > swizzle) {
    return "A row of the box must fit the swizzle.";
  }
  return nullptr;
}

}  // namespace

TensorMap encode_tensor_map(const TensorMapSpec& spec) {
  if (const char* reason = objection(spec)) {
    fail(rules::kTensorMap,
         fmt::format("The map asks for {}x{} boxes with swizzle {} from a {}x{} matrix of {}-byte "
                     "elements, whose rows are {} elements apart. {}",
                     spec.box_rows, spec.box_columns, spec.swizzle_bytes, spec.rows, spec.columns,
                     stepgemm::element_bytes(spec.element), spec.row_stride, reason));
  }
  const Encoding encoding = {kSignature, spec};
  TensorMap map;
  std::memcpy(map.opaque.data(), &encoding, sizeof(encoding));
  return map;
}

std::optional<TensorMapSpec> decode_tensor_map(const void* map) {
  Encoding encoding = {};
  std::memcpy(&encoding, map, sizeof(encoding));
  if (encoding.signature != kSignature) return std::nullopt;
  return encoding.spec;
}

}  // namespace emulator
