#include "steps/22_swiglu/launch.h"
#include "steps/layer/launches.h"

namespace stepgemm {

extern const Step kStep24;

namespace {

// As many parts as the SMs can hold at once. Clusters of more than two leave some SMs over.
int choose_split(const Layer& layer, const RowTiling& tiling) {
  constexpr int kLowestTile = 8;  // a taller one's sums would take the room of the stages
  if (layer.batch_invariant || layer.leaves_sms_free || tiling.block_m > kLowestTile) return 1;
  for (const int split : {4, 2}) {
    const int sms = split > 2 ? layer.sm_count - layer.sm_count / 7 : layer.sm_count;
    const bool fits = split * most_gated_tiles(layer, tiling) <= sms;
    if (fits && split * kScaleBlock <= layer.hidden) return split;
  }
  return 1;
}

void add_route(LayerBuilder& builder, const RowTiling& tiling) {
  builder.workspace = workspace_of(builder.layer, kRouteAlignment, false);
  Plan route = plan_route(builder, tiling, true, true);
  route.dependent = true;
  builder.add("route", route);
}

LayerPlan finish_with_sum(LayerBuilder& builder, int64_t slices) {
  Plan sum = plan_weighted_sum(builder, slices);
  sum.dependent = true;
  sum.constant_inputs = {kPlaces, kRouteWeights};
  builder.add("sum", sum);
  return builder.finish();
}

LayerPlan plan_in_one_kernel(LayerBuilder& builder, const RowTiling& tiling) {
  if (!tiling.is_narrow()) throw InputError("kOneKernel needs a kBlockM of 64 or less");
  const int64_t slices = builder.layer.width / kScaleBlock;
  add_route(builder, tiling);
  // It takes the place of the usual one.
  builder.workspace.add(kProducts, slices * builder.workspace.rows * builder.layer.hidden *
                                       element_bytes(Element::kBf16));
  builder.add("both GEMMs", plan_both_gemms(builder, tiling));
  return finish_with_sum(builder, slices);
}

// The launches are dependent ones. The first GEMM lets the next launch start only once it has
// waited for the sort, so the last two may read the sort's tables, and all weights, at once.
LayerPlan plan_overlapped(Planner& device, const Layer& layer, KernelSource source) {
  LayerBuilder builder(device, kStep24, layer, std::move(source));
  const RowTiling tiling = choose_row_tiling(builder);
  if (builder.choice("kOneKernel", 0, {0, 1}) != 0) return plan_in_one_kernel(builder, tiling);
  if (builder.choice("kCopies", layer.prefers_copies(), {0, 1}) != 0 && !tiling.is_narrow()) {
    builder.workspace = workspace_of(layer, tiling.block_m, true);
    add_copied_tokens(builder, tiling.block_m);
    add_swiglu(builder, tiling.block_m);
  } else {
    const int split = builder.choice("kSplit", choose_split(layer, tiling), {1, 2, 3, 4, 6, 8});
    add_route(builder, tiling);
    builder.add("first GEMM", plan_first_gemm(builder, tiling, split));
  }
  builder.add("second GEMM", plan_second_gemm(builder, tiling, true));
  return finish_with_sum(builder, 1);
}

}  // namespace

extern const Step kStep24{.number = 24,
                          .name = "experts",
                          .idea = "the whole layer, in launches that overlap",
                          .work = Work::kLayer,
                          .written_anew = "kernel.cu down.cuh sum.cu split.cu",
                          .plan_layer = plan_overlapped,
                          .needs_experts = true};

}  // namespace stepgemm
