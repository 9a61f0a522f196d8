// Whether a multiplication is too large for the machine, decided before anything is allocated.
#pragma once

#include "common/numerics/problem.h"
#include "common/runtime/device.h"
#include "steps/step.h"

namespace stepgemm {

// Throws InputError if the operands and D do not fit in the memory of the host and of the device,
// or if the device is the emulator and the shape is above its limit.
void require_capacity(const Device& device, const Shape& shape, Recipe recipe = Recipe::kBlock);

// The same for any step. Only a GEMM has a limit on the emulator.
void require_capacity(const Device& device, const Shape& shape, const Step& step);

}  // namespace stepgemm
