// Puts a layer's plan together, one launch after another.
#pragma once

#include <initializer_list>
#include <optional>

#include "steps/step.h"

namespace stepgemm {

class LayerBuilder {
 public:
  // `own` is the step's source, or a variant of it. Its file takes the place of the step's file of
  // the same name, or else of kernel.cu, and its constants are for that file.
  LayerBuilder(Planner& device, const Step& step, const Layer& layer, KernelSource own);

  Planner& device;
  const Layer& layer;
  Workspace workspace;

  // The pinned value of a constant that concerns several launches, or else `chosen`.
  int choice(const std::string& name, int chosen, std::initializer_list<int> allowed);

  // `file` is a path within steps/.
  [[nodiscard]] KernelSource source(std::string_view file, std::string entry,
                                    Constants constants) const;

  // A launch of a kernel that has a thread for every so many `values`, and no shared memory.
  Plan pass(KernelSource source, int64_t values);

  // `renames` lets a plan that was made for other tensors work on the layer's: from, and to.
  void add(std::string name, Plan plan, std::initializer_list<std::pair<Slot, Slot>> renames = {});

  // Throws InputError if no launch has used the caller's file or constants.
  LayerPlan finish();

 private:
  KernelSource own_;
  std::filesystem::path replaced_;
  std::vector<LayerPlan::Stage> stages_;
};

}  // namespace stepgemm
