#include "steps/step.h"

#include <fmt/format.h>

#include <array>

#include "common/errors.h"
#include "common/runtime/source.h"
#include "steps/step_list.h"

namespace stepgemm {

#define DECLARE(step) extern const Step step;
FOR_EACH_STEP(DECLARE)

std::string Step::folder_name() const { return fmt::format("{:02}_{}", number, name); }

KernelSource Step::source() const {
  return {.file = source_root() / "steps" / folder_name() / "kernel.cu"};
}

std::span<const Step* const> all_steps() {
#define ADDRESS(step) &(step),
  static constexpr std::array kSteps{FOR_EACH_STEP(ADDRESS)};
  return kSteps;
}

const Step& find_step(std::string_view name) {
  std::string known;
  for (const Step* step : all_steps()) {
    if (name == step->name || name == step->folder_name() || name == std::to_string(step->number) ||
        name == fmt::format("{:02}", step->number)) {
      return *step;
    }
    known += "\n  " + step->folder_name();
  }
  throw InputError(
      fmt::format("unknown step '{}'. Give the number or the name of:{}", name, known));
}

std::vector<const Step*> top_steps() { return {all_steps().back()}; }

const Step& select_step(const Shape& /*shape*/, int /*sm_count*/) { return *top_steps().front(); }

}  // namespace stepgemm
