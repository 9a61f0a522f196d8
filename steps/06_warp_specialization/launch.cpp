// The kernel changes, and its launch does not.
#include "steps/04_tma/launch.h"

namespace stepgemm {

extern const Step kStep06{.number = 6,
                          .name = "warp_specialization",
                          .idea = "a producer and consumers",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kTensorCore,
                          .plan = plan_tma};

}  // namespace stepgemm
