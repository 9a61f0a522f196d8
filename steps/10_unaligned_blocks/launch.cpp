#include "steps/10_unaligned_blocks/launch.h"

namespace stepgemm {
namespace {

std::vector<Estimate> estimate_unaligned(const Gemm& gemm, const Config& pinned) {
  return estimate_widths(gemm, pinned, all_widths());
}

}  // namespace

extern const Step kStep10{.number = 10,
                          .name = "unaligned_blocks",
                          .idea = "tile widths that fill the last wave",
                          .plan = plan_specialized,
                          .selector = estimate_unaligned};

}  // namespace stepgemm
