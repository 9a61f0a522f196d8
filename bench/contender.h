// A step with the kernel source that it is to run: its own, or a variant of it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/runtime/kernel.h"
#include "steps/step.h"

namespace stepgemm {

struct Contender {
  const Step* step = nullptr;
  KernelSource source;
  // For STEP `auto`. Until for_shape, `step` is any of the top steps: they share their recipe.
  bool automatic = false;
  bool has_own_kernel = false;

  // With the step that the selector picks, if this is `auto`.
  [[nodiscard]] Contender for_shape(const Shape& shape, int sm_count) const;

  // Step::arrange. `auto` takes no groups.
  [[nodiscard]] Shape arrange(const Shape& shape) const;

  // The step's plan for a shape that is arranged already, on all of the device's SMs.
  [[nodiscard]] Plan plan(Planner& device, const Shape& shape) const {
    return plan_step(device, *step, {shape, step->recipe, device.sm_count()}, source);
  }

  [[nodiscard]] LayerPlan plan_layer(Planner& device, const Shape& shape) const {
    return step->plan_layer(device, layer_of(shape, device.sm_count()), source);
  }

  // These vary the step's kernel. `auto` has no one kernel, and makes them throw InputError.
  void pin(std::string_view constants);
  void use_kernel(const std::filesystem::path& file);

  // "10_unaligned_blocks", or with pinned constants "10_unaligned_blocks:kBlockN=112,kStages=4".
  [[nodiscard]] std::string label() const;
};

// Reads "auto", "STEP" or "STEP:NAME=VALUE,NAME=VALUE". Throws InputError.
Contender parse_contender(std::string_view text);

// The options STEP, --set and --kernel. An empty path is the step's own kernel.
struct KernelChoice {
  std::string step;
  std::vector<std::string> constants;
  std::filesystem::path file;
};

// Throws InputError.
Contender choose_contender(const KernelChoice& choice);

// Adds "NAME=VALUE", or several of them with commas between, to `constants`. Throws InputError.
void pin_constants(std::string_view text, Constants& constants);

}  // namespace stepgemm
