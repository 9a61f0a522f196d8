#include "steps/options/launch.h"
#include "steps/21_stream_k/selector.h"

namespace stepgemm {
namespace {

// A cluster for each tile. No block waits for one outside its cluster, so the card may start the
// clusters in any order, and as few at a time as it likes.
Plan plan_split(Planner& device, const Gemm& gemm, KernelSource source) {
  return plan_main_loop(device, gemm, std::move(source), Layout::kDense);
}

}  // namespace

extern const Step kStep21{.number = 21,
                          .name = "stream_k",
                          .idea = "share out K when tiles are few",
                          .plan = plan_split,
                          .selector = estimate_split,
                          .builds_on = 14};

}  // namespace stepgemm
