#include "steps/04_tma/launch.h"

namespace stepgemm {
namespace {

// The swizzle is as wide as a row of the box. It must be the one that the descriptors name.
MapOf operand_map(Slot matrix, int64_t rows, int64_t k, int64_t stride, int box_rows, int block_k) {
  return {matrix,
          {.element = Element::kE4m3,
           .rows = rows,
           .columns = k,
           .row_stride = stride,
           .box_rows = box_rows,
           .box_columns = block_k,
           .swizzle_bytes = block_k}};
}

}  // namespace

MapOf a_map(const Gemm& gemm, const Kernel& kernel) {
  return operand_map(kA, gemm.shape.m, gemm.shape.k, gemm.a_stride(), kernel.exported("kBlockM"),
                     kernel.exported("kBlockK"));
}

MapOf b_map(const Gemm& gemm, const Kernel& kernel, int slices) {
  return operand_map(kB, gemm.shape.n, gemm.shape.k, gemm.b_stride(),
                     kernel.exported("kBlockN") / slices, kernel.exported("kBlockK"));
}

Plan plan_tma(Planner& device, const Gemm& gemm, KernelSource source) {
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  const auto [m, n, k] = int_extents(gemm.shape);
  plan.parameters =
      parameters(a_map(gemm, kernel), b_map(gemm, kernel), kAScales, kBScales, kD, m, n, k);
  return plan;
}

extern const Step kStep04{.number = 4,
                          .name = "tma",
                          .idea = "TMA and an mbarrier replace the copy loops",
                          .recipe = Recipe::kPerTensor,
                          .accumulation = Accumulation::kTensorCore,
                          .plan = plan_tma};

}  // namespace stepgemm
