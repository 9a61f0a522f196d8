// The decoding kernel's configurations, and a model of the time that each would take.
#pragma once

#include "steps/step.h"

namespace stepgemm {

std::vector<Estimate> estimate_decode(const Gemm& gemm, const Config& pinned);

}  // namespace stepgemm
