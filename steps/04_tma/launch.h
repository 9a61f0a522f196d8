// The tensor maps of A and B.
#pragma once

#include "steps/02_shared_tiles/launch.h"

namespace stepgemm {

// A box is kBlockM rows of one K block.
MapOf a_map(const Gemm& gemm, const Kernel& kernel);

// A box is kBlockN rows of one K block, or one of `slices` equal slices of them.
MapOf b_map(const Gemm& gemm, const Kernel& kernel, int slices = 1);

Plan plan_tma(Planner& device, const Gemm& gemm, KernelSource source);

}  // namespace stepgemm
