// Tensor maps, encoded by the driver.
#pragma once

#include "common/runtime/kernel.h"

namespace stepgemm {

// Throws KernelFault if TMA cannot copy such boxes.
TensorMap encode_tensor_map(const TensorMapSpec& spec);

}  // namespace stepgemm
