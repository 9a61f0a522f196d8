// The kernel changes, and its launch does not.
#include "steps/04_tma/launch.h"

namespace stepgemm {

extern const Step kStep05{.number = 5,
                          .name = "pipeline",
                          .idea = "several stages in flight",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kTensorCore,
                          .plan = plan_tma};

}  // namespace stepgemm
