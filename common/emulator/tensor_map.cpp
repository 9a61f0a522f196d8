#include "common/emulator/tensor_map.h"

#include <fmt/ranges.h>

#include <cstring>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

constexpr uint64_t kSignature = 0x7465'6E73'6F72'6D70;
constexpr int kMaxBoxSide = 256;
constexpr int kMaxStep = 8;
constexpr uint64_t kMaxSide = uint64_t{1} << 32;
constexpr uint64_t kMaxStride = uint64_t{1} << 40;

struct Encoding {
  Tensor tensor;
  uint64_t signature;
};
static_assert(sizeof(Encoding) <= sizeof(stepgemm::TensorMap));

// What is wrong with it, or null.
const char* flaw_of(const Tensor& tensor) {
  const auto are_within = [&](const auto& sides, uint64_t most) {
    return std::all_of(sides.begin(), sides.begin() + tensor.dimensions,
                       [&](uint64_t side) { return side >= 1 && side <= most; });
  };
  const int swizzle = tensor.swizzle;
  const int row_bytes = tensor.box[0] * tensor.element_bytes();
  if (reinterpret_cast<uintptr_t>(tensor.data) % kChunkBytes != 0) {
    return "The tensor must start on a multiple of 16 bytes.";
  }
  if (!are_within(tensor.sizes, kMaxSide)) return "A tensor has 1 to 2^32 elements a side.";
  for (const uint64_t stride : std::span(tensor.strides).first(tensor.dimensions - 1)) {
    if (stride >= kMaxStride || stride % kChunkBytes != 0) {
      return "A stride must be a multiple of 16 bytes, below 2^40.";
    }
  }
  if (!are_within(tensor.box, kMaxBoxSide)) return "A box has 1 to 256 elements a side.";
  if (!are_within(tensor.steps, kMaxStep)) return "An element stride is 1 to 8.";
  if (row_bytes % kChunkBytes != 0) return "A row of the box must be a multiple of 16 bytes.";
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128) {
    return "A swizzle has 32, 64 or 128 bytes.";
  }
  if (swizzle != 0 && row_bytes > swizzle) return "A row of the box must fit the swizzle.";
  if (tensor.fills_nan && tensor.element < TensorElement::kF16) return "Integers have no NaN.";
  return nullptr;
}

}  // namespace

int Tensor::element_bytes() const {
  constexpr std::array kBytes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  return kBytes.at(static_cast<size_t>(element));
}

std::string Tensor::objection() const {
  if (dimensions < 1 || dimensions > kMostDimensions) {
    return fmt::format("A tensor has 1 to {} dimensions, not {}.", kMostDimensions, dimensions);
  }
  if (element > TensorElement::kFlushedTf32) return "Hopper has no such type of element.";
  const char* flaw = flaw_of(*this);
  if (flaw == nullptr) return {};
  // As matrices are named: the rows first.
  const auto outside_in = [](const auto& values, int count) {
    return fmt::join(values.rend() - count, values.rend(), "x");
  };
  return fmt::format(
      "The map asks for {} boxes with swizzle {} from a {} tensor of {}-byte elements, whose "
      "strides are {} bytes. {}",
      outside_in(box, dimensions), swizzle, outside_in(sizes, dimensions), element_bytes(),
      std::span(strides).first(dimensions - 1), flaw);
}

Tensor tensor_of(const stepgemm::TensorMapSpec& spec) {
  constexpr std::array kElements = {TensorElement::kU8, TensorElement::kBf16, TensorElement::kF32};
  const auto narrow = [](int value, int most) { return std::clamp(value, 0, most); };
  return {.data = spec.data,
          .sizes = {static_cast<uint64_t>(spec.columns), static_cast<uint64_t>(spec.rows)},
          .strides = {static_cast<uint64_t>(spec.row_stride * element_bytes(spec.element))},
          .box = {static_cast<uint16_t>(narrow(spec.box_columns, UINT16_MAX)),
                  static_cast<uint16_t>(narrow(spec.box_rows, UINT16_MAX))},
          .dimensions = 2,
          .element = kElements.at(static_cast<size_t>(spec.element)),
          .swizzle = static_cast<uint8_t>(narrow(spec.swizzle_bytes, UINT8_MAX))};
}

stepgemm::TensorMap encode_tensor_map(const Tensor& tensor) {
  if (const std::string what = tensor.objection(); !what.empty()) fail(rules::kTensorMap, what);
  stepgemm::TensorMap map;
  write_tensor_map(map.opaque.data(), tensor);
  return map;
}

void write_tensor_map(void* map, const Tensor& tensor) {
  const Encoding encoding = {tensor, kSignature};
  std::memcpy(map, &encoding, sizeof(encoding));
}

std::optional<Tensor> decode_tensor_map(const void* map) {
  Encoding encoding = {};
  std::memcpy(&encoding, map, sizeof(encoding));
  if (encoding.signature != kSignature) return std::nullopt;
  return encoding.tensor;
}

}  // namespace emulator
