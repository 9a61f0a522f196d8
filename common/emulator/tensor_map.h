// The emulator's tensor maps: the checked description itself, in place of the card's encoding.
#pragma once

#include <optional>

#include "common/runtime/kernel.h"

namespace emulator {

// Throws KernelFault where cuTensorMapEncodeTiled would fail.
stepgemm::TensorMap encode_tensor_map(const stepgemm::TensorMapSpec& spec);

// Empty if encode_tensor_map did not write these bytes.
std::optional<stepgemm::TensorMapSpec> decode_tensor_map(const void* map);

}  // namespace emulator
