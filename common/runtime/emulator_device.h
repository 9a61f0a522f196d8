// The emulator as a Device: kernels are compiled by the host compiler, and run on the CPU.
#pragma once

#include <memory>

#include "common/emulator/launch.h"
#include "common/runtime/device.h"

namespace stepgemm {

using EmulatorOptions = emulator::Options;

std::unique_ptr<Device> open_emulator(const EmulatorOptions& options = {});

}  // namespace stepgemm
