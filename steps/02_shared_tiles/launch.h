// Launching a kernel that gives each block a tile of D.
#pragma once

#include "steps/step.h"

namespace stepgemm {

// Compiles the kernel, and takes the launch's sizes from it. The caller adds the parameters.
Plan block_for_each_tile(Planner& device, const Shape& shape, KernelSource source);

Plan plan_shared_tiles(Planner& device, const Gemm& gemm, KernelSource source);

}  // namespace stepgemm
