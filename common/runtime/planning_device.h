// Only a step's plan knows which kernel it needs. This is as much of a GPU as a plan asks for.
#pragma once

#include <memory>

#include "common/runtime/device.h"
#include "common/runtime/nvrtc_compiler.h"

namespace stepgemm {

// It compiles for Hopper, and neither allocates nor launches. It needs no card.
std::unique_ptr<Device> open_planning_device(int sm_count);

// The cubin of a launch that was planned on such a device.
const Cubin& planned_cubin(const Launch& launch);

}  // namespace stepgemm
