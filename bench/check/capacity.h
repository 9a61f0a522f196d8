// Whether a multiplication is too large for the machine, decided before anything is allocated.
#pragma once

#include "common/numerics/problem.h"
#include "common/runtime/device.h"

namespace stepgemm {

// Throws InputError if the operands and D do not fit in the memory of the host and of the device,
// or if the device is the emulator and the shape is above its limit.
void require_capacity(const Device& device, const Shape& shape, Recipe recipe = Recipe::kBlock);

// The same for work that needs `bytes` of each memory, and has no limit on the emulator.
void require_bytes(const Device& device, const Shape& shape, double bytes);

}  // namespace stepgemm
