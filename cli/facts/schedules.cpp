#include <fmt/format.h>

#include "cli/facts/probe.h"
#include "common/numerics/groups.h"
#include "common/numerics/layout_rules.h"
#include "steps/12_multicast/launch.h"

namespace stepgemm::facts {
namespace {

Constants tiling_constants(const FactsOptions& options) {
  return {{"kBlockM", options.tile.m}, {"kBlockN", options.tile.n}, {"kBandTiles", options.band}};
}

int64_t tiles_of(int64_t rows, int64_t columns, TileSize tile) {
  return ceil_div(rows, tile.m) * ceil_div(columns, tile.n);
}

Shape dense_shape(const FactsOptions& options) {
  if (!options.shape.groups.empty()) throw InputError("this topic takes a shape without groups");
  return options.shape;
}

Shape grouped_shape(const FactsOptions& options, Layout unless_given) {
  const Shape shape = options.groups.apply(options.shape);
  if (shape.groups.empty()) throw InputError("this topic needs --groups");
  return in_layout(shape, shape.layout == Layout::kDense ? unless_given : shape.layout);
}

}  // namespace

Json tiles(const FactsOptions& options) {
  if (options.band % options.cluster != 0 || options.sms < options.cluster) {
    throw InputError(fmt::format("--cluster {} must divide --band {}, and be at most --sms {}",
                                 options.cluster, options.band, options.sms));
  }
  const auto [m, n, k] = int_extents(dense_shape(options));
  const int64_t stacks = tiles_of(m, n, {options.cluster * options.tile.m, options.tile.n});
  Constants constants = tiling_constants(options);
  constants["kClusterBlocks"] = options.cluster;
  Probe probe("tiles", constants, options.sms);
  const Launch launch = {.kernel = {},
                         .blocks = persistent_blocks(options.sms, options.cluster, stacks),
                         .cluster_blocks = options.cluster,
                         .arguments = arguments(m, n)};

  const Json visits =
      probe.run({{"row", "column", "block", "wave"}, stacks * options.cluster}, launch);
  const Json& last = visits.back();
  return {{"blocks", launch.blocks},
          {"waves", last.at("wave").get<int>() + 1},
          {"idle_sms", options.sms - 1 - last.at("block").get<int>()},
          {"tiles", visits}};
}

Json groups(const FactsOptions& options) {
  const Shape shape = grouped_shape(options, Layout::kMasked);
  const bool masked = shape.layout == Layout::kMasked;
  if (!masked && shape.alignment % options.tile.m != 0) {
    throw InputError(fmt::format("the tile's {} rows must divide the alignment, which is {}",
                                 options.tile.m, shape.alignment));
  }
  Json parts = Json::array();
  for (const Segment& group : segments(shape)) {
    parts.push_back({{"first_row", group.first_row}, {"rows", group.rows}, {"room", group.room}});
  }
  const auto count = static_cast<int>(group_count(shape));
  const auto m = static_cast<int>(masked ? shape.m : stored_rows(shape));
  const Records records({"row", "column", "group", "rows"},
                        (masked ? count : 1) * tiles_of(m, shape.n, options.tile));
  Probe probe("groups", tiling_constants(options));
  const void* const table = probe.input(masked ? group_counts(shape) : row_groups(shape));
  const auto given = arguments(table, count, m, static_cast<int>(shape.n), masked);
  return {{"groups", parts}, {"tiles", probe.run(records, {.kernel = {}, .arguments = given})}};
}

Json k_groups(const FactsOptions& options) {
  const Shape shape = grouped_shape(options, Layout::kAlongK);
  const auto [m, n, k] = int_extents(shape);
  const auto count = static_cast<int>(group_count(shape));
  const Records records({"row", "column", "group", "first_k_block", "k_blocks"},
                        count * tiles_of(m, n, options.tile));
  Probe probe("k_groups", tiling_constants(options));
  const auto given = arguments(probe.input(group_counts(shape)), count, m, n, k);
  return {{"tiles", probe.run(records, {.kernel = {}, .arguments = given})}};
}

Json selector(const FactsOptions& options) {
  const Step& step =
      options.step == "auto" ? select_step(options.shape, options.sms) : find_step(options.step);
  if (step.selector == nullptr) {
    throw InputError(step.folder_name() + " has one configuration, and so no selector");
  }
  const std::vector<Estimate> estimates =
      step.selector({step.arrange(options.shape), step.recipe, options.sms}, {});
  const auto fields = [](const Estimate& estimate) {
    return Json{{"constants", estimate.config.constants()},
                {"model_microseconds", estimate.microseconds}};
  };
  Json candidates = Json::array();
  for (const Estimate& estimate : estimates) candidates.push_back(fields(estimate));
  return {{"step", step.number}, {"pick", fields(fastest(estimates))}, {"candidates", candidates}};
}

}  // namespace stepgemm::facts
