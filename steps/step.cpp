#include "steps/step.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/errors.h"
#include "common/numerics/layout_rules.h"
#include "common/runtime/source.h"
#include "steps/step_list.h"

namespace stepgemm {

#define DECLARE(step) extern const Step step;
FOR_EACH_STEP(DECLARE)

Shape Step::arrange(Shape shape) const {
  if (work == Work::kLayer) {
    if (shape.top == 0 && (needs_experts || !shape.groups.empty())) {
      throw InputError(fmt::format(
          "{} runs a layer of experts: write its shape as TOKENSxINTERMEDIATExHIDDEN:8of128",
          folder_name()));
    }
    require_layer(layer_of(shape));
    return shape;
  }
  if (shape.groups.empty()) return shape;
  if (layout == Layout::kDense && shape.top == 0) {
    throw InputError(
        fmt::format("--groups needs a grouped step, 14 or 15, and {} takes a shape without groups",
                    folder_name()));
  }
  if (shape.layout == Layout::kDense) shape.layout = layout;
  if (shape.layout != layout && !any_layout) {
    throw InputError(fmt::format("{} takes groups in the {} layout, not the {} one", folder_name(),
                                 layout_name(layout), layout_name(shape.layout)));
  }
  return in_layout(shape, shape.layout);
}

std::string Step::folder_name() const { return fmt::format("{:02}_{}", number, name); }

const Step* Step::base() const {
  if (builds_on != 0) return &find_step(builds_on);
  const Step* before = nullptr;
  for (const Step* step : all_steps()) {
    if (step->number < number && step->work == work) before = step;
  }
  return before;
}

KernelSource Step::source() const {
  if (!patch.empty()) return base()->source();
  return {.file = source_root() / "steps" / folder_name() / "kernel.cu",
          .entry = work == Work::kCast ? "quantize" : "gemm"};
}

Plan plan_step(Planner& device, const Step& step, const Gemm& gemm, KernelSource source) {
  if (step.selector != nullptr) {
    specialize(source, gemm, select_config(step.selector, gemm, source));
  }
  return step.plan(device, gemm, std::move(source));
}

std::span<const Step* const> all_steps() {
#define ADDRESS(step) &(step),
  static constexpr std::array kSteps{FOR_EACH_STEP(ADDRESS)};
  return kSteps;
}

std::vector<const Step*> gemm_steps() {
  std::vector<const Step*> steps(all_steps().begin(), all_steps().end());
  std::erase_if(steps, [](const Step* step) { return step->work != Work::kGemm; });
  return steps;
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

const Step& find_step(int number) { return find_step(std::to_string(number)); }

std::vector<const Step*> top_steps() {
  return {&find_step("overlap"), &find_step("decode"), &find_step("stream_k")};
}

const Step& select_step(const Shape& shape, int sm_count) {
  return *std::ranges::min(top_steps(), {}, [&](const Step* step) {
    return fastest(step->selector({shape, step->recipe, sm_count}, {})).microseconds;
  });
}

}  // namespace stepgemm
