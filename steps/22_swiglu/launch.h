// The layer without experts, and the first half of a layer whose tokens are copied.
#pragma once

#include "steps/layer/builder.h"

namespace stepgemm {

// The launches up to the hidden layer, for experts that begin on multiples of `block_m`.
void add_copied_tokens(LayerBuilder& builder, int block_m);
void add_swiglu(LayerBuilder& builder, int block_m);

// `plan_gemm` chooses the kernel of its second GEMM.
LayerPlan plan_gated_mlp(Planner& device, const Layer& layer, const GemmPlanner& plan_gemm);

}  // namespace stepgemm
