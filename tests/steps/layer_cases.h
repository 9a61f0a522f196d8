// Routings of the kinds that have broken other expert layers, for steps 22 to 24.
#pragma once

#include <map>
#include <string>

#include "cli/outcome.h"
#include "common/numerics/layer_check.h"

namespace stepgemm {

// Runs a step, or "STEP:NAME=VALUE", on so few SMs that a block has several tiles.
LayerResult run_layer(DeviceKind kind, std::string_view contender, const LayerData& data,
                      uint64_t schedule = 0);

// By the name of the case.
std::map<std::string, Outcome> layer_outcomes(DeviceKind kind, std::string_view contender);

}  // namespace stepgemm
