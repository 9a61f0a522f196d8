// The baseline: NVIDIA's library on the same operands.
#pragma once

#include <vector>

#include "bench/burst.h"
#include "bench/cublaslt_library.h"
#include "bench/plan.h"
#include "bench/workload.h"

namespace stepgemm {

// With block scales cuBLASLt needs M to be a multiple of 4, so it is given a few rows more. Its
// speed is still counted for the rows that were asked for. Groups it gets in the contiguous layout,
// whose padding may be written.
Shape cublaslt_shape(const Shape& shape, const Baseline& baseline);

class Cublaslt {
 public:
  explicit Cublaslt(Device& gpu);

  // The first 8 kernels that its heuristic proposes; none if it cannot do this multiplication.
  // With groups, candidate i calls proposal i for each group in turn.
  // They refer to this object and to `workload`, whose shape must be a cublaslt_shape.
  [[nodiscard]] std::vector<Enqueue> candidates(const Baseline& baseline,
                                                const Workload& workload) const;

 private:
  static void destroy(cublasLtHandle_t handle) { CUBLASLT(Destroy)(handle); }

  Device* gpu_;
  Owned<cublasLtHandle_t, destroy> handle_;
  Buffer workspace_;
};

}  // namespace stepgemm
