// Launching persistent clusters.
#pragma once

#include "steps/11_rasterization/launch.h"

namespace stepgemm {

// Every tiling, alone and in clusters of two.
std::vector<Estimate> estimate_multicast(const Shape& shape, int sm_count, const Constants& pinned);

Launch plan_clusters(Device& device, const Gemm& gemm, KernelSource source, Selector selector);

}  // namespace stepgemm
