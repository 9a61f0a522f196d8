// Launching a kernel that is compiled for its shape.
#pragma once

#include "steps/08_tma_store/launch.h"
#include "steps/09_jit/selector.h"

namespace stepgemm {

// The plan of a kernel that has N and K compiled in, and a block for each tile.
Plan plan_specialized(Planner& device, const Gemm& gemm, KernelSource source);

}  // namespace stepgemm
