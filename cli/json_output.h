// What --json prints. docs/command-line.md lists the fields.
#pragma once

#include <span>
#include <string>

#include "bench/contender.h"
#include "cli/outcome.h"
#include "cli/quantize.h"
#include "common/runtime/device.h"

namespace stepgemm {

std::string steps_json();

std::string run_json(const Contender& contender, const Device& device, const Outcome& outcome);

// For a file of shapes: the verdict on all of them, and each one's own under "results".
std::string run_json(const Contender& contender, const Device& device,
                     std::span<const Outcome> outcomes);

// For step 20.
std::string run_json(const Constants& constants, const Device& device, const Shape& shape,
                     std::span<const CastCheck> checks);

}  // namespace stepgemm
