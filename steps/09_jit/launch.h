// Launching a kernel that is compiled for its shape.
#pragma once

#include "steps/08_tma_store/launch.h"
#include "steps/09_jit/selector.h"

namespace stepgemm {

// Sets N, K and the selector's fastest constants in `source`, but for what the caller has pinned.
void specialize(KernelSource& source, const Shape& shape, int sm_count, Selector selector);

// A selector's estimates for tiles of these widths.
std::vector<Estimate> estimate_widths(const Shape& shape, int sm_count, const Constants& pinned,
                                      const std::vector<int>& widths);

// The plan of a kernel with a block for each tile.
Launch plan_specialized(Device& device, const Gemm& gemm, KernelSource source, Selector selector);

}  // namespace stepgemm
