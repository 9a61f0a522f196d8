// Launching a kernel that is compiled for its shape.
#pragma once

#include <span>

#include "steps/08_tma_store/launch.h"

namespace stepgemm {

// Sets N, K and the selector's tiling in `source`, but for what the caller has pinned.
void specialize(KernelSource& source, const Shape& shape, int sm_count,
                std::span<const int> widths);

// The plan of a kernel that can have tiles of these widths.
Launch plan_specialized(Device& device, const Gemm& gemm, KernelSource source,
                        std::span<const int> widths);

}  // namespace stepgemm
