#include "cli/device_choice.h"

#include "common/errors.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {

DeviceKind chosen_kind(const DeviceChoice& choice) {
  if (choice.schedule && choice.kind == DeviceKind::kGpu) {
    throw InputError("--schedule orders the emulator's warps, so it does not go with --device gpu");
  }
  if (choice.counters != nullptr && choice.kind == DeviceKind::kGpu) {
    throw InputError("--counters come from the emulator, so they do not go with --device gpu");
  }
  if (choice.kind) return *choice.kind;
  if (choice.schedule || choice.counters != nullptr) return DeviceKind::kEmulator;
  return why_no_gpu() ? DeviceKind::kEmulator : DeviceKind::kGpu;
}

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  if (chosen_kind(choice) == DeviceKind::kGpu) return open_gpu(choice.sms.value_or(0));
  return open_emulator({.sm_count = choice.sms.value_or(EmulatorOptions().sm_count),
                        .schedule = choice.schedule.value_or(0),
                        .counters = choice.counters});
}

}  // namespace stepgemm
