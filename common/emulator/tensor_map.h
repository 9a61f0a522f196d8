// The emulator's tensor maps: the checked description itself, in place of the card's encoding.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "common/runtime/kernel.h"

namespace emulator {

// In the order of CUtensorMapDataType.
enum class TensorElement : uint8_t {
  kU8,
  kU16,
  kU32,
  kS32,
  kU64,
  kS64,
  kF16,
  kF32,
  kF64,
  kBf16,
  kFlushedF32,
  kTf32,
  kFlushedTf32,
};

// What cuTensorMapEncodeTiled is given. Dimension 0 is the one whose elements are adjacent.
struct Tensor {
  static constexpr int kMostDimensions = 5;
  template <typename T>
  using Sides = std::array<T, kMostDimensions>;

  const void* data = nullptr;
  uint64_t spare = 0;  // CUTLASS clears a bit of this word, to get round a driver's fault
  Sides<uint64_t> sizes = {};
  std::array<uint64_t, kMostDimensions - 1> strides = {};  // in bytes, from dimension 1 on
  Sides<uint16_t> box = {};
  Sides<uint8_t> steps = {1, 1, 1, 1, 1};  // from one element of the box to the next
  uint8_t dimensions = 0;
  TensorElement element = TensorElement::kU8;
  uint8_t swizzle = 0;     // in bytes
  bool fills_nan = false;  // beyond its edges, in place of zero

  [[nodiscard]] int element_bytes() const;
  // Why cuTensorMapEncodeTiled would refuse it, or nothing.
  [[nodiscard]] std::string objection() const;
};

Tensor tensor_of(const stepgemm::TensorMapSpec& spec);

// Throws KernelFault if there is an objection.
stepgemm::TensorMap encode_tensor_map(const Tensor& tensor);
// For a map that a kernel builds field by field.
void write_tensor_map(void* map, const Tensor& tensor);

// Empty if neither of those wrote these bytes.
std::optional<Tensor> decode_tensor_map(const void* map);

}  // namespace emulator
