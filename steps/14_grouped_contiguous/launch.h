// The selector of a kernel that has a B for each group.
#pragma once

#include "steps/13_overlap/launch.h"

namespace stepgemm {

// The configurations that could win, for groups of `shape`'s mean size. That mean is the only thing
// that a plan takes from the groups' rows, and only as a hint.
std::vector<Estimate> estimate_grouped(const Gemm& gemm, const Config& pinned);

}  // namespace stepgemm
