// The decoding kernel's configurations, and a model of the time that each would take.
#pragma once

#include "steps/step.h"

namespace stepgemm {

// A cluster lies within one group of 16 or 18 SMs, so those of more than two leave some SMs over.
int sms_for_clusters(int sm_count, int cluster_blocks);

std::vector<Estimate> estimate_decode(const Gemm& gemm, const Config& pinned);

}  // namespace stepgemm
