// A position in a ring of stages.
#pragma once

#include "common/ptx/ptx.cuh"

// A stage's barrier completes one phase each time round the ring, so the phase to wait for is the
// number of laps so far. An mbarrier needs only its parity.
template <int kStages>
struct RingPosition {
  static_assert(kStages > 0, "a ring needs a stage");

  int stage = 0;
  int parity = 0;

  __device__ void advance() {
    if (++stage == kStages) {
      stage = 0;
      parity ^= 1;
    }
  }
};
