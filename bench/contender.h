// A step with the kernel source that it is to run: its own, or a variant of it.
#pragma once

#include <string>
#include <string_view>

#include "common/runtime/kernel.h"
#include "steps/step.h"

namespace stepgemm {

struct Contender {
  const Step* step = nullptr;
  KernelSource source;

  // "10_unaligned_blocks", or with pinned constants "10_unaligned_blocks:kBlockN=112,kStages=4".
  [[nodiscard]] std::string label() const;
};

// Reads "STEP" or "STEP:NAME=VALUE,NAME=VALUE". Throws InputError.
Contender parse_contender(std::string_view text);

// Adds "NAME=VALUE", or several of them with commas between, to `constants`. Throws InputError.
void pin_constants(std::string_view text, Constants& constants);

}  // namespace stepgemm
