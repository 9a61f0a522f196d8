// The kernel changes, and its launch does not.
#include "steps/02_shared_tiles/launch.h"

namespace stepgemm {

extern const Step kStep03{.number = 3,
                          .name = "wgmma",
                          .idea = "tensor cores",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kTensorCore,
                          .plan = plan_shared_tiles};

}  // namespace stepgemm
