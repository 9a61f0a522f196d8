// Checks a result where it lies.
#pragma once

#include "bench/check/device_gemm.h"

namespace stepgemm {

// The check of common/numerics/check.h, as a kernel: compares gemm.d with the FP64 product of
// gemm's operands, all in `device`'s memory.
CheckResult check_on_device(Device& device, const PlacedGemm& gemm, Recipe recipe,
                            Accumulation accumulation, int launches = 1,
                            Activation activation = Activation::kNone);

// Its kernel, for those who compile it ahead of time.
KernelSource check_kernel_source();

}  // namespace stepgemm
