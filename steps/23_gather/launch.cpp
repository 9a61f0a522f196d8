#include "steps/layer/launches.h"

namespace stepgemm {

extern const Step kStep23;

namespace {

LayerPlan plan_gathered(Planner& device, const Layer& layer, KernelSource source) {
  LayerBuilder builder(device, kStep23, layer, std::move(source));
  builder.workspace = workspace_of(layer, kRouteAlignment, false);
  const RowTiling tiling = choose_row_tiling(builder);
  builder.add("sort", plan_route(builder, tiling, true, false));
  builder.add("quantize", plan_route(builder, tiling, false, true));
  builder.add("first GEMM", plan_first_gemm(builder, tiling));
  builder.add("second GEMM", plan_second_gemm(builder, tiling, false));
  builder.add("sum", plan_weighted_sum(builder));
  return builder.finish();
}

}  // namespace

extern const Step kStep23{
    .number = 23,
    .name = "gather",
    .idea = "load each expert's tokens from where they lie",
    .work = Work::kLayer,
    .written_anew = "kernel.cu gather.cuh narrow.cuh turned.cuh routed.cuh sort.cuh route.cu",
    .plan_layer = plan_gathered,
    .needs_experts = true};

}  // namespace stepgemm
