#include "steps/22_swiglu/launch.h"

#include "steps/20_quantize/launch.h"
#include "steps/layer/launches.h"
#include "steps/options/launch.h"

namespace stepgemm {

extern const Step kStep22;

namespace {

// One of the layer's two GEMMs, as the steps so far know it. Its groups are a guess.
Gemm as_gemm(const LayerBuilder& builder, int block_m, int64_t n, int64_t k) {
  const Layer& layer = builder.layer;
  Gemm gemm = {{layer.tokens, n, k}, Recipe::kBlock, layer.sm_count};
  gemm.strides.a_scales = builder.workspace.rows;
  if (layer.top == 0) return gemm;
  Shape& shape = gemm.shape;
  shape.m = ceil_div(layer.routes(), layer.busy_experts());
  shape.groups.assign(layer.busy_experts(), static_cast<int32_t>(shape.m));
  shape.groups.resize(layer.experts);
  shape.layout = Layout::kContiguous;
  shape.alignment = gemm.options.prefix_alignment = block_m;
  shape.cut_rows = builder.workspace.rows;
  return gemm;
}

// Writes FP8 with so many columns, for each of `rows`.
Plan plan_pass(LayerBuilder& builder, const std::string& entry, int64_t rows, int64_t columns) {
  const Constants constants = {{"kColumns", columns}, {"kTop", builder.layer.top}};
  return builder.pass(builder.source("22_swiglu/passes.cu", entry, constants), rows * columns);
}

LayerPlan plan_with(LayerBuilder builder, const GemmPlanner& plan_gemm) {
  const Layer& layer = builder.layer;
  const bool has_few_rows = layer.routes() < layer.busy_experts() * kWarpgroupRows;
  const int block_m = builder.choice("kBlockM", has_few_rows ? 64 : 128, {64, 128});
  builder.workspace = workspace_of(layer, layer.top == 0 ? kRouteAlignment : block_m, true);
  add_copied_tokens(builder, block_m);

  if (builder.choice("kFused", 1, {0, 1}) != 0) {
    add_swiglu(builder, block_m);
  } else {
    builder.add("first GEMM", plan_gemm(as_gemm(builder, block_m, 2 * layer.width, layer.hidden)),
                {{kA, kQuantizedX}, {kAScales, kXScales}, {kD, kGateAndUp}, {kCounts, kGroupEnds}});
    builder.workspace.add(kGateAndUp,
                          builder.workspace.rows * 2 * layer.width * element_bytes(Element::kBf16));
    Plan activate = plan_pass(builder, "activate", layer.routes(), layer.width);
    activate.parameters =
        parameters(kGateAndUp, layer.top == 0 ? Zeros{} : Field(kPlaces),
                   static_cast<int>(layer.routes()), hidden_layer(builder.workspace));
    builder.add("activate", activate);
  }

  Gemm second = as_gemm(builder, block_m, layer.hidden, layer.width);
  if (layer.top == 0) second.strides.d = layer.out_stride;
  second.options.batch_invariant = layer.batch_invariant;
  builder.add("second GEMM", plan_gemm(second),
              {{kA, kHidden},
               {kAScales, kHiddenScales},
               {kB, kSecondB},
               {kBScales, kSecondBScales},
               {kD, layer.top == 0 ? kD : kProducts},
               {kCounts, kGroupEnds}});
  if (layer.top != 0) builder.add("sum", plan_weighted_sum(builder));
  return builder.finish();
}

// The GEMMs that it does not fuse are the fastest that the course has so far.
LayerPlan plan_copied(Planner& device, const Layer& layer, KernelSource source) {
  return plan_with({device, kStep22, layer, std::move(source)}, [&](const Gemm& gemm) {
    const Step& step =
        layer.top == 0 ? select_step(gemm.shape, gemm.sm_count) : find_step("grouped_contiguous");
    return plan_step(device, step, gemm, library_source(step, gemm));
  });
}

}  // namespace

void add_copied_tokens(LayerBuilder& builder, int block_m) {
  const Layer& layer = builder.layer;
  if (layer.top == 0) {
    KernelSource source = cast_source(Scaling::kToken);
    source.constants["kHints"] = 0;
    const CastStrides strides = {layer.x_stride, layer.hidden, builder.workspace.rows};
    builder.add("quantize",
                plan_cast(builder.device, {Scaling::kToken, layer.tokens, layer.hidden},
                          Element::kBf16, source, strides),
                {{kD, kQuantizedX}, {kDScales, kXScales}});
    return;
  }
  builder.add("sort", plan_route(builder, {block_m, block_m}, true, false));
  Plan scatter = plan_pass(builder, "scatter", layer.tokens, layer.hidden);
  scatter.parameters =
      parameters(kA, layer.x_stride, kPlaces, static_cast<int>(layer.tokens),
                 Parameter{kQuantizedX, kXScales, static_cast<int>(builder.workspace.rows)});
  builder.add("scatter", scatter);
}

void add_swiglu(LayerBuilder& builder, int block_m) {
  constexpr int kPairedRows = 256;
  const Layer& layer = builder.layer;
  const Gemm gemm = as_gemm(builder, block_m, 2 * layer.width, layer.hidden);
  const bool pairs = gemm.shape.m >= kPairedRows && layer.sm_count > 1;
  KernelSource source = builder.source("22_swiglu/kernel.cu", "gemm",
                                       {{"kWidth", layer.width},
                                        {"kK", layer.hidden},
                                        {"kBlockM", block_m},
                                        {"kStages", block_m == kWarpgroupRows ? 5 : 4},
                                        {"kClusterBlocks", pairs ? 2 : 1},
                                        {"kHasGroups", layer.top != 0}});
  source.exports.emplace_back("kClusterBlocks");
  Gemm whole = gemm;
  whole.shape = {kernel_rows(gemm.shape), layer.experts * gemm.shape.n, layer.hidden};
  const Shape tiled = {whole.shape.m, gemm.shape.n};
  Plan plan = block_for_each_tile(builder.device, tiled, std::move(source));
  const Kernel& kernel = *plan.kernel;
  plan.cluster_blocks = kernel.exported("kClusterBlocks");
  plan.blocks = persistent_blocks(layer.sm_count, plan.cluster_blocks, count_stacks(tiled, kernel));
  plan.dependent = true;
  plan.parameters =
      parameters(a_map(whole, kernel), b_map(whole, kernel, 2), a_scales_map(whole, kernel),
                 kBScales, extents(gemm.shape), hidden_layer(builder.workspace), kGroupEnds,
                 static_cast<int>(layer.experts));
  builder.add("first GEMM", plan, {{kA, kQuantizedX}, {kAScales, kXScales}});
}

LayerPlan plan_gated_mlp(Planner& device, const Layer& layer, const GemmPlanner& plan_gemm) {
  return plan_with({device, kStep22, layer, kStep22.source()}, plan_gemm);
}

extern const Step kStep22{.number = 22,
                          .name = "swiglu",
                          .idea = "the epilogue activates, and writes FP8",
                          .work = Work::kLayer,
                          .builds_on = 14,
                          .written_anew = "kernel.cu swiglu.cuh hidden.cuh silu.cuh",
                          .plan_layer = plan_copied};

}  // namespace stepgemm
