// All that a call needs, apart from its addresses and its stream.
#pragma once

#include <optional>
#include <vector>

#include "library/backend.h"
#include "steps/layer/layer.h"

namespace stepgemm::library {

struct CallPlan {
  // One of the call's tensors.
  struct Use {
    Slot slot;
    int alignment;        // that its address needs
    size_t bytes;         // from its first element to the end of its last
    int64_t launch_step;  // in bytes, from its part of one launch to that of the next
  };

  // 0 if there is nothing to do. A batch whose matrices are not stacked has one for each.
  int64_t launches = 0;
  std::vector<Binder> kernels;  // of one such launch. Only a layer has several
  std::vector<Use> tensors;
  std::vector<Workspace::Part> workspace;

  [[nodiscard]] Addresses addresses(const Call& call, int64_t launch) const {
    Addresses all = {};
    for (const Use& use : tensors) {
      const auto* const first = static_cast<const std::byte*>(call.tensors[use.slot]->data);
      all[use.slot] = first + launch * use.launch_step;
    }
    for (const Workspace::Part& part : workspace) {
      all[part.slot] = static_cast<const std::byte*>(all[kWorkspace]) + part.offset;
    }
    return all;
  }
};

// The fewest of the card's, the context's and the options'.
int usable_sms(const Options& options, const Target& target);

// Chooses a kernel that keeps within the options' SMs, and compiles it.
Plan plan_gemm(Gemm gemm, const Options& options, const Target& target);

// These check the call too, and are empty if there is nothing to do.
std::optional<LayerPlan> plan_layer(const Call& call, const Target& target);
std::optional<Plan> read_cast(const Call& call, Planner& device);

// Checks any call, and plans it.
CallPlan plan_call(const Call& call, const Target& target);

// Finds the call's plan or makes it, checks the addresses, and if it `launches` does so.
void run(const Call& call, bool launches = true);

}  // namespace stepgemm::library
