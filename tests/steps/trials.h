// Runs steps on hard cases, with all cores at work, and keeps what came of each.
#pragma once

#include <map>
#include <span>
#include <string>

#include "cli/outcome.h"
#include "common/runtime/device.h"
#include "steps/step.h"
#include "tests/steps/hard_cases.h"

namespace stepgemm {

// By the name of the case. Only the small cases have a digest.
using Outcomes = std::map<std::string, Outcome>;

enum class Size : uint8_t { kSmall, kLarge };

// Runs those of `steps` that this process has not yet run on such a device and such cases.
void run_trials(DeviceKind kind, Size size, std::span<const Step* const> steps);

// Runs the step first if need be.
const Outcomes& outcomes(DeviceKind kind, Size size, const Step& step);

}  // namespace stepgemm
