// Launching a kernel that gives each block a tile of D.
#pragma once

#include "steps/step.h"

namespace stepgemm {

// Compiles the kernel, and takes the launch's sizes from it. The caller adds the arguments.
Launch block_for_each_tile(Device& device, const Shape& shape, KernelSource source);

Launch plan_shared_tiles(Device& device, const Gemm& gemm, KernelSource source);

}  // namespace stepgemm
