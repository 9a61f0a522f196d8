#include "bench/check/verify.h"

#include "bench/check/device_check.h"
#include "common/numerics/layout_rules.h"

namespace stepgemm {

CheckResult check_output(Device& device, const Operands& operands, const DeviceGemm& buffers,
                         Accumulation accumulation, int launches) {
  CheckResult result =
      device.kind() == DeviceKind::kGpu
          ? check_on_device(device, buffers.gemm(), operands.recipe, accumulation, launches,
                            operands.activation)
          : check_on_cpu(operands, accumulation, buffers.download_output(), launches);
  result.guards = buffers.guard_damage();
  return result;
}

CheckResult verify(Device& device, const Contender& contender, const Operands& operands,
                   DeviceGemm& buffers, int launches) {
  require_recipe(contender.step->folder_name(), contender.step->recipe, operands.recipe);
  buffers.reset_output();
  const Launch launch = buffers.launch_of(contender.plan(device, operands.shape));
  for (int i = 0; i < launches; ++i) {
    device.launch(launch);
    device.synchronize();
  }
  return check_output(device, operands, buffers, contender.step->accumulation, launches);
}

CheckResult verify(Device& device, const Contender& contender, const Operands& operands) {
  DeviceGemm buffers(device, operands);
  return verify(device, contender, operands, buffers);
}

}  // namespace stepgemm
