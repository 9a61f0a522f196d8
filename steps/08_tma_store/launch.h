// The tensor map of D.
#pragma once

#include "steps/07_promotion/launch.h"

namespace stepgemm {

// What d_map reads from the kernel.
void export_store_box(KernelSource& source);

// A box is one box of a warp's StagingTile.
MapOf d_map(const Gemm& gemm, const Kernel& kernel);

}  // namespace stepgemm
