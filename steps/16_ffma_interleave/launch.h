// Where the library uses step 16's patch.
#pragma once

#include <string_view>

#include "steps/09_jit/selector.h"

namespace stepgemm {

// The warp yields on one FFMA in so many, and reuses registers on the others.
constexpr int kYieldPeriod = 4;

// The bits that the patch edits are not documented, so it serves only this compiler's code. Run
// patch_test on a card before you name another.
constexpr std::string_view kCheckedNvrtc = "13.0";

// Two consumers with long promotions.
inline bool gains_by_patch(const Gemm& gemm, const Config& config) {
  return gemm.recipe == Recipe::kBlock && config.block_m == 2 * kWarpgroupRows &&
         config.block_n >= kScaleBlock;
}

}  // namespace stepgemm
