#pragma once

#include "steps/step.h"

namespace stepgemm {

std::vector<Estimate> estimate_split(const Gemm& gemm, const Config& pinned);

}  // namespace stepgemm
