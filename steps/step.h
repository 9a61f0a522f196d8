// What a step is to the rest of the program, and the list of all steps.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/numerics/groups.h"
#include "common/runtime/plan.h"
#include "steps/config.h"
#include "steps/layer/layer.h"

namespace stepgemm {

// What a step's kernels do: multiply A [M, K] by B [N, K], cast them, or take M tokens through a
// gated layer. bench/check/task.h runs and checks each kind.
enum class Work : uint8_t { kGemm, kCast, kLayer };

struct Step {
  int number = 0;
  std::string_view name;
  std::string_view idea;
  Work work = Work::kGemm;
  // The members from here to `selector` are a GEMM's. These two are what step 07 introduces.
  Recipe recipe = Recipe::kBlock;
  Accumulation accumulation = Accumulation::kPromoted;
  // How it wants groups laid out. A grouped step takes a shape without groups as one group.
  Layout layout = Layout::kDense;
  // It has a kernel for each layout, and `layout` is only what groups get unless they ask.
  bool any_layout = false;
  // Compiles `source`, in which the selector's choice is set already, and describes its launch.
  Plan (*plan)(Planner& device, const Gemm& gemm, KernelSource source) = nullptr;
  // Null if the step has one configuration for all shapes.
  Selector selector = nullptr;
  // The number of the step that it starts from, if that is not the GEMM before it.
  int builds_on = 0;
  // For a step without a kernel.cu, which patches its base's machine code: the file that does so.
  std::string_view patch = {};
  // If the kernel keeps too little of its base's for a diff to help: the files that hold the idea,
  // with spaces between them, which `stepgemm diff` then shows whole.
  std::string_view written_anew = {};
  // A layer's launches. `source` is the step's own, or a variant of it.
  LayerPlan (*plan_layer)(Planner& device, const Layer& layer, KernelSource source) = nullptr;
  bool needs_experts = false;

  // `shape` in this step's layout. Throws InputError if it has groups, and the step takes none,
  // or not in the layout that they ask for.
  [[nodiscard]] Shape arrange(Shape shape) const;
  // "07_promotion"
  [[nodiscard]] std::string folder_name() const;
  // The step that it builds on. Null for the first of its kind of work.
  [[nodiscard]] const Step* base() const;
  // The step's kernel.cu, unchanged.
  [[nodiscard]] KernelSource source() const;
};

// Runs the step's selector, and then its plan. `source` is the step's own, or a variant of it:
// another file, or constants that the caller has pinned.
Plan plan_step(Planner& device, const Step& step, const Gemm& gemm, KernelSource source);

// In the order of the course.
std::span<const Step* const> all_steps();
std::vector<const Step*> gemm_steps();

// Accepts "7", "07", "promotion" and "07_promotion". Throws InputError that lists the steps.
const Step& find_step(std::string_view name);
const Step& find_step(int number);

// The steps that can be the fastest, and the one of them that the selector expects to be.
std::vector<const Step*> top_steps();
const Step& select_step(const Shape& shape, int sm_count);

}  // namespace stepgemm
