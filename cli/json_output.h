// What --json prints. docs/reference/command-line.md lists the fields.
#pragma once

#include <span>
#include <string>

#include "bench/contender.h"
#include "cli/outcome.h"
#include "common/runtime/device.h"

namespace stepgemm {

std::string steps_json();

// `shapes` has the outcomes of each shape's tasks. From a file of shapes, they go under "results".
std::string run_json(const Contender& contender, const Device& device,
                     std::span<const std::vector<Outcome>> shapes, bool from_file);

}  // namespace stepgemm
