// The tensor map of A's scales.
#pragma once

#include "steps/04_tma/launch.h"

namespace stepgemm {

// The scales are M-major: to TMA, a matrix with a row for each K block. A box is kBlockM of a row.
MapOf a_scales_map(const Gemm& gemm, const Kernel& kernel);

}  // namespace stepgemm
