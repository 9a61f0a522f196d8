// Runs a step on a device and checks what it wrote.
#pragma once

#include "bench/check/device_gemm.h"
#include "bench/contender.h"
#include "common/numerics/check.h"
#include "common/numerics/problem.h"
#include "common/runtime/device.h"

namespace stepgemm {

// Checks the D that `buffers` holds, and its guard bands. A GPU checks its own results.
// `launches` is the number since reset_output, which matters if they add to D.
CheckResult check_output(Device& device, const Operands& operands, const DeviceGemm& buffers,
                         Accumulation accumulation, int launches = 1);

// Resets the output, runs the contender and checks it. `buffers` must hold `operands`, and
// keeps the result. Throws InputError if the kernel does not compile, and KernelFault.
CheckResult verify(Device& device, const Contender& contender, const Operands& operands,
                   DeviceGemm& buffers, int launches = 1);

// The same with buffers of its own.
CheckResult verify(Device& device, const Contender& contender, const Operands& operands);

}  // namespace stepgemm
