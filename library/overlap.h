// Whether two views share a byte. The answer is exact, so views may interleave, as the column
// slices of one matrix do.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "library/include/stepgemm.h"

namespace stepgemm::library {

// It has at most Tensor::kMaxRank dimensions. Strides count elements, and are not negative where
// the extent is above 1.
struct Footprint {
  uintptr_t address = 0;
  int64_t element_bytes = 0;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides;
};

// It refers to the tensor's shape and strides.
Footprint footprint_of(const Tensor& tensor);

// The offset of the view's last byte. -1 if it has none.
int64_t last_byte(const Footprint& view);

// It allocates nothing.
bool overlap(const Footprint& first, const Footprint& second);

// Throws std::invalid_argument.
[[noreturn]] void refuse_overlap(std::string_view output, std::string_view other);

}  // namespace stepgemm::library
