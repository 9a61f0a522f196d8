// The tensor maps of A and B.
#pragma once

#include "steps/02_shared_tiles/launch.h"

namespace stepgemm {

// A box is kBlockM rows of one K block.
TensorMap a_map(Device& device, const Gemm& gemm, const Kernel& kernel);

// A box is kBlockN rows of one K block, or one of `slices` equal slices of them.
TensorMap b_map(Device& device, const Gemm& gemm, const Kernel& kernel, int slices = 1);

Launch plan_tma(Device& device, const Gemm& gemm, KernelSource source);

}  // namespace stepgemm
