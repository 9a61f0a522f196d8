// Checks the tensors of a gated layer, and finds the plan of step 22 or 24 for it.
#include <fmt/format.h>

#include "library/plan.h"
#include "library/tensor_rules.h"
#include "steps/22_swiglu/launch.h"
#include "steps/step.h"

namespace stepgemm::library {
namespace {

using enum Type;

// [experts, rows, columns] with block scales. Without experts, there is no first dimension.
void require_weights(const Call& call, Slot values, Slot scales, const Layer& layer, int64_t rows,
                     int64_t columns, std::string_view why) {
  const std::string_view dimensions = call.operation == Operation::kExperts ? "ENK" : "NK";
  const Checked weights(call, values, {kE4m3}, dimensions);
  weights.require_shape(layer.experts, rows, columns, why);
  weights.require_stacked(weights.packed());
  const Checked blocks(call, scales, {kFp32}, dimensions);
  blocks.require_shape(layer.experts, rows / kScaleBlock, columns / kScaleBlock,
                       "a scale for each 128x128");
  blocks.require_stacked(blocks.packed());
}

void read_routes(const Call& call, Layer& layer) {
  const Checked ids(call, kRowGroups, {kInt32, kInt64}, "TR");
  ids.require_shape(1, layer.tokens, ids.columns(), "a row for each token");
  if (ids.columns() == 0) refuse(call.name(kRowGroups), "a route for each token, or more", "none");
  ids.require_stacked(ids.packed());
  const Checked weights(call, kRouteWeights, {kFp32}, "TR");
  weights.require_shape(1, layer.tokens, ids.columns(), "that of topk_ids");
  weights.require_stacked(weights.packed());
  layer.top = static_cast<int>(ids.columns());
  layer.id_bytes = type_bytes(ids.type());
}

int64_t bytes_for(const Layer& layer) {
  const bool copies = layer.prefers_copies();
  return workspace_of(layer, copies ? kDefaultAlignment : kRouteAlignment, copies).bytes;
}

Layer read_layer(const Call& call) {
  const bool has_experts = call.operation == Operation::kExperts;
  const Checked x(call, kA, {kBf16}, "TH");
  const Checked w2(call, kSecondB, {kE4m3}, has_experts ? "EHI" : "HI");
  Layer layer = {x.rows(), x.columns(), w2.columns(), w2.groups()};
  if (has_experts) read_routes(call, layer);
  require_layer(layer);
  require_weights(call, kSecondB, kSecondBScales, layer, layer.hidden, layer.width,
                  "a row for each column of x");
  require_weights(call, kB, kBScales, layer, 2 * layer.width, layer.hidden,
                  "a gate row and an up row for each column of w2, as long as a row of x");
  const Checked out(call, kD, {kBf16}, "TH");
  out.require_shape(1, layer.tokens, layer.hidden, "that of x");
  layer.x_stride = x.row_major().line;
  layer.out_stride = out.row_major().line;
  if (call.has(kBias)) refuse(call.name(kBias), "none, in a gated layer", "one");
  return layer;
}

}  // namespace

std::optional<LayerPlan> plan_layer(const Call& call, const Target& target) {
  Layer layer = as_bad_argument([&] { return read_layer(call); });
  if (layer.tokens == 0) return {};
  require_workspace(call, bytes_for(layer));
  layer.sm_count = usable_sms(call.options, target);
  layer.leaves_sms_free = layer.sm_count < target.backend->sm_count();
  layer.batch_invariant = call.options.batch_invariant;
  if (layer.top == 0) {
    return plan_gated_mlp(*target.backend, layer,
                          [&](const Gemm& gemm) { return plan_gemm(gemm, call.options, target); });
  }
  const Step& step = find_step("experts");
  return step.plan_layer(*target.backend, layer, step.source());
}

}  // namespace stepgemm::library

int64_t stepgemm::workspace_bytes(int64_t tokens, int64_t hidden, int64_t intermediate,
                                  int64_t experts, int64_t top) {
  if (tokens < 0 || top < 0 || top > INT32_MAX) {
    library::refuse("the tokens and their routes", "0 or more",
                    fmt::format("{} and {}", tokens, top));
  }
  const Layer layer = {tokens, hidden, intermediate, experts, static_cast<int>(top)};
  library::as_bad_argument([&] { require_layer(layer); });
  return library::bytes_for(layer);
}
