// The kernel behind check_on_device, for those who compile it ahead of time.
#pragma once

#include "common/runtime/kernel.h"

namespace stepgemm {

KernelSource check_kernel_source();

}  // namespace stepgemm
