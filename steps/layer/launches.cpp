#include "steps/layer/launches.h"

#include <algorithm>
#include <bit>

#include "steps/options/launch.h"

namespace stepgemm {
namespace {

constexpr int kGatedColumns = 2 * kScaleBlock;
constexpr int kWideRows = 128;

int64_t most_row_tiles(const Layer& layer, const RowTiling& tiling) {
  return (layer.routes() + layer.busy_experts() * (tiling.block_m - 1)) / tiling.block_m;
}

// What is left of an SM's shared memory beside the epilogue's, in stages.
int stages(const RowTiling& tiling, int block_n, int other_bytes) {
  constexpr int kSmBytes = 228 * 1024;
  constexpr int kBlockBytes = 1024 + 256;  // the system's share, and the queue
  constexpr int kSmallPartsBytes = 24;
  const int stage = (tiling.block_m + block_n) * int{kScaleBlock} + tiling.block_m * 4;
  const int room = kSmBytes - kBlockBytes - other_bytes;
  return room / (stage + kSmallPartsBytes);
}

// The staging of Turned.
int turning_bytes(const RowTiling& tiling) { return 640 * tiling.block_m + 512; }

// Two tiles can share their weights only if an expert has several.
int cluster_blocks(const Layer& layer, const RowTiling& tiling) {
  const bool has_many = layer.routes() >= layer.experts * 2 * kWideRows;
  return !tiling.is_narrow() && has_many && layer.sm_count > 1 ? 2 : 1;
}

// With a remainder, ptxas spills in the unrolled loop.
int consumer_unroll(int64_t k) {
  const int64_t middle_blocks = k / kScaleBlock - 2;
  return middle_blocks % 3 == 0 ? 3 : middle_blocks % 2 == 0 ? 2 : 1;
}

// A grid of persistent blocks, for a GEMM with so many columns.
Plan plan_routed(LayerBuilder& builder, const RowTiling& tiling, KernelSource source, int64_t n) {
  const Layer& layer = builder.layer;
  source.exports.emplace_back("kTiling.cluster_blocks");
  const Shape most = {most_row_tiles(layer, tiling) * tiling.block_m, n};
  Plan plan = block_for_each_tile(builder.device, most, std::move(source));
  plan.cluster_blocks = plan.kernel->exported("kTiling.cluster_blocks");
  plan.blocks = persistent_blocks(layer.sm_count, plan.cluster_blocks,
                                  ceil_div(plan.blocks, plan.cluster_blocks));
  plan.dependent = true;
  return plan;
}

std::vector<Parameter> first_parameters(const LayerBuilder& builder, const Kernel& kernel) {
  const Layer& layer = builder.layer;
  const Gemm weights = {{0, layer.experts * 2 * layer.width, layer.hidden}};
  return parameters(Parameter{kQuantizedX, kXScales, kSources}, b_map(weights, kernel, 2), kBScales,
                    hidden_layer(builder.workspace), kRowTiles);
}

}  // namespace

RowTiling choose_row_tiling(LayerBuilder& builder) {
  constexpr int64_t kLowest = 8;
  constexpr int64_t kFree = 32;  // so many rows cost no time, and serve a favourite expert better
  const Layer& layer = builder.layer;
  const int64_t mean = ceil_div(layer.routes(), layer.experts);
  const int64_t likely = std::min(layer.tokens, std::max(2 * mean, kFree));
  const auto rows =
      static_cast<int>(std::bit_ceil<uint64_t>(std::clamp(likely, kLowest, int64_t{kWideRows})));
  return {builder.choice("kBlockM", rows, {8, 16, 32, 64, kWideRows})};
}

int64_t most_gated_tiles(const Layer& layer, const RowTiling& tiling) {
  return most_row_tiles(layer, tiling) * (layer.width / kScaleBlock);
}

Parameter hidden_layer(const Workspace& workspace) {
  return {kHidden, kHiddenScales, static_cast<int>(workspace.rows)};
}

Plan plan_route(LayerBuilder& builder, const RowTiling& tiling, bool sorts, bool quantizes) {
  // Each sorter reads all routes, but places only its share.
  constexpr int64_t kShare = 2048;
  constexpr int64_t kMostSorters = 32;
  constexpr int64_t kManyRoutes = 16384;
  constexpr int64_t kThreadValues = 8;
  const Layer& layer = builder.layer;
  // A route takes the sort about as long as 256 values take the quantizer. More threads help it.
  const bool sort_is_slower =
      layer.routes() > kManyRoutes && int64_t{256} * layer.top >= layer.hidden;
  KernelSource source = builder.source("23_gather/route.cu", "route",
                                       {{"kK", layer.hidden},
                                        {"kExperts", layer.experts},
                                        {"kTop", layer.top},
                                        {"kIdBytes", layer.id_bytes},
                                        {"kBlockM", tiling.block_m},
                                        {"kAlignment", tiling.alignment},
                                        {"kThreads", sort_is_slower ? 1024 : 512}});
  source.exports = {"kThreads", "kLoads", "sizeof(SharedStorage)"};
  const auto kernel = builder.device.compile(source);
  const int threads = kernel->exported("kThreads");
  const int64_t block_values = kThreadValues * threads * kernel->exported("kLoads");
  const int64_t sorters = sorts ? std::min(ceil_div(layer.routes(), kShare), kMostSorters) : 0;
  return {.source = source,
          .kernel = kernel,
          .blocks = sorters + (quantizes ? ceil_div(layer.tokens * layer.hidden, block_values) : 0),
          .threads = threads,
          .shared_bytes = kernel->exported("sizeof(SharedStorage)"),
          .parameters = parameters(kA, layer.x_stride, kRowGroups, static_cast<int>(layer.tokens),
                                   static_cast<int>(sorters),
                                   Parameter{kPlaces, kSources, kGroupEnds, kRowTiles}, kQuantizedX,
                                   kXScales)};
}

Plan plan_first_gemm(LayerBuilder& builder, const RowTiling& tiling, int split) {
  constexpr int kQuantizeBytes = kWideRows * (kScaleBlock + 16);
  const Layer& layer = builder.layer;
  const int inbox = (split - 1) * tiling.block_m * kGatedColumns * int{sizeof(float)};
  const int staging = tiling.is_narrow() ? turning_bytes(tiling) : kQuantizeBytes;
  Constants constants = {{"kWidth", layer.width},
                         {"kK", layer.hidden},
                         {"kBlockM", tiling.block_m},
                         {"kStages", stages(tiling, kGatedColumns, staging + inbox)}};
  if (split > 1) {
    constants["kSplit"] = split;
  } else {
    constants["kClusterBlocks"] = cluster_blocks(layer, tiling);
    constants["kConsumerUnroll"] = consumer_unroll(layer.hidden);
  }
  const char* const file = split > 1 ? "24_experts/split.cu" : "23_gather/kernel.cu";
  Plan plan =
      plan_routed(builder, tiling, builder.source(file, "gemm", constants), 2 * layer.width);
  if (split > 1) {
    plan.cluster_blocks = split;
    plan.blocks = most_gated_tiles(layer, tiling) * split;
  }
  plan.parameters = first_parameters(builder, *plan.kernel);
  return plan;
}

Plan plan_second_gemm(LayerBuilder& builder, const RowTiling& tiling, bool loads_early) {
  constexpr int kStoreBytes = kWideRows * kScaleBlock * sizeof(uint16_t);
  const Layer& layer = builder.layer;
  const bool has_few_tiles = most_row_tiles(layer, tiling) * layer.hidden < 256 * layer.sm_count;
  const int block_n =
      builder.choice("kBlockN", layer.hidden % 256 != 0 || has_few_tiles ? 128 : 256, {128, 256});
  const int staging = tiling.is_narrow() ? turning_bytes(tiling) : kStoreBytes;
  KernelSource source = builder.source("24_experts/kernel.cu", "gemm",
                                       {{"kWidth", layer.width},
                                        {"kN", layer.hidden},
                                        {"kBlockM", tiling.block_m},
                                        {"kBlockN", block_n},
                                        {"kStages", stages(tiling, block_n, staging)},
                                        {"kClusterBlocks", cluster_blocks(layer, tiling)},
                                        {"kLoadsEarly", loads_early}});
  export_store_box(source);
  source.exports.emplace_back("kTiling.loads_early");
  Plan plan = plan_routed(builder, tiling, std::move(source), layer.hidden);
  const Kernel& kernel = *plan.kernel;
  if (kernel.exported("kTiling.loads_early") != 0) {
    plan.constant_inputs = {kSecondB, kSecondBScales, kRowTiles};
  }

  const Gemm rows = {{builder.workspace.rows, layer.hidden, layer.width}};
  const Gemm weights = {{0, layer.experts * layer.hidden, layer.width}};
  const auto of = [](Slot tensor, MapOf map) { return MapOf{tensor, map.spec}; };
  Parameter products = destination(rows);
  products.front() = kProducts;
  plan.parameters = parameters(
      of(kHidden, a_map(rows, kernel)), of(kHiddenScales, a_scales_map(rows, kernel)),
      hidden_layer(builder.workspace), of(kSecondB, b_map(weights, kernel, plan.cluster_blocks)),
      kSecondBScales, of(kProducts, d_map(rows, kernel)), products, kRowTiles);
  return plan;
}

Plan plan_both_gemms(LayerBuilder& builder, const RowTiling& tiling) {
  const Layer& layer = builder.layer;
  const Constants constants = {{"kWidth", layer.width},
                               {"kK", layer.hidden},
                               {"kBlockM", tiling.block_m},
                               {"kStages", stages(tiling, kGatedColumns, turning_bytes(tiling))}};
  Plan plan = plan_routed(
      builder, tiling, builder.source("24_experts/alternatives/one_kernel.cu", "gemm", constants),
      2 * layer.width);
  const Gemm second = {{0, layer.experts * layer.hidden, layer.width}};
  plan.parameters = first_parameters(builder, *plan.kernel);
  plan.parameters.insert(
      plan.parameters.end(),
      {{MapOf{kSecondB, b_map(second, *plan.kernel).spec}}, {kSecondBScales}, {kProducts}});
  return plan;
}

Plan plan_weighted_sum(LayerBuilder& builder, int64_t slices) {
  const Layer& layer = builder.layer;
  Plan plan =
      builder.pass(builder.source("24_experts/sum.cu", "weighted_sum",
                                  {{"kN", layer.hidden}, {"kTop", layer.top}, {"kSlices", slices}}),
                   layer.tokens * layer.hidden);
  plan.parameters = parameters(kProducts, kPlaces, kRouteWeights, static_cast<int>(layer.tokens),
                               static_cast<int>(builder.workspace.rows), kD, layer.out_stride);
  return plan;
}

}  // namespace stepgemm
