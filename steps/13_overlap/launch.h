// The selector of step 13, on which those of the later steps build.
#pragma once

#include "steps/options/launch.h"

namespace stepgemm {

// Step 10's tilings, and those that registers allow to be multiplied in one part, however wide.
std::vector<Tiling> overlap_tilings(const Shape& shape, const Config& pinned);

// Three consumers that hold a second, wide sum have hardly a register to spare, and run slower.
double register_slowness(const Gemm& gemm, const Tiling& tiling);

std::vector<Estimate> estimate_overlap(const Gemm& gemm, const Config& pinned);

Plan plan_overlap(Planner& device, const Gemm& gemm, KernelSource source);

}  // namespace stepgemm
