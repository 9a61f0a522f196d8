#include "steps/10_unaligned_blocks/launch.h"

namespace stepgemm {
namespace {

std::vector<Estimate> estimate_unaligned(const Shape& shape, int sm_count,
                                         const Constants& pinned) {
  return estimate_widths(shape, sm_count, pinned, all_widths());
}

Launch plan_unaligned_blocks(Device& device, const Gemm& gemm, KernelSource source) {
  return plan_specialized(device, gemm, std::move(source), estimate_unaligned);
}

}  // namespace

extern const Step kStep10{.number = 10,
                          .name = "unaligned_blocks",
                          .idea = "tile widths that fill the last wave",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_unaligned_blocks,
                          .selector = estimate_unaligned};

}  // namespace stepgemm
