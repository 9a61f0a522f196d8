#include "steps/08_tma_store/launch.h"

namespace stepgemm {

constexpr const char* kBoxRows = "kWarpRows";
constexpr const char* kBoxColumns = "StagingTile<kWgmmaN>::kBoxColumns";

void export_store_box(KernelSource& source) {
  source.exports.insert(source.exports.end(), {kBoxRows, kBoxColumns});
}

MapOf d_map(const Gemm& gemm, const Kernel& kernel) {
  const int box_columns = kernel.exported(kBoxColumns);
  return {kD,
          {.element = Element::kBf16,
           .rows = gemm.shape.m,
           .columns = gemm.shape.n,
           .row_stride = gemm.d_stride(),
           .box_rows = kernel.exported(kBoxRows),
           .box_columns = box_columns,
           .swizzle_bytes = box_columns * element_bytes(Element::kBf16)}};
}

namespace {

Plan plan_tma_store(Planner& device, const Gemm& gemm, KernelSource source) {
  export_store_box(source);
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  const auto [m, n, k] = int_extents(gemm.shape);
  plan.parameters = parameters(a_map(gemm, kernel), b_map(gemm, kernel), a_scales_map(gemm, kernel),
                               kBScales, d_map(gemm, kernel), n, k);
  return plan;
}

}  // namespace

extern const Step kStep08{.number = 8,
                          .name = "tma_store",
                          .idea = "stmatrix and an asynchronous store",
                          .plan = plan_tma_store};

}  // namespace stepgemm
