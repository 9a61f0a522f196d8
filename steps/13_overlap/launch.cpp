#include "steps/options/launch.h"

#include <fmt/format.h>

namespace stepgemm {
namespace {

// A middling tile has few stages, and each is over quickly. If K is long, one more stage is worth
// storing the tile box by box, through a narrower staging tile.
int staging_columns(const Shape& shape, const Tiling& tiling) {
  constexpr int kLongK = 4096;
  constexpr int kFewStages = 8;
  const int whole = tiling.wgmma_n();
  const int box = tiling.box_columns();
  const int stages = most_stages(tiling, whole);
  const bool pays = shape.k >= kLongK && whole == tiling.block_n && stages < kFewStages &&
                    most_stages(tiling, box) > stages;
  return pays ? box : whole;
}

std::vector<Estimate> estimate_overlap(const Shape& shape, int sm_count, const Constants& pinned) {
  std::vector<Estimate> estimates;
  for (auto& [constants, time] : estimate_multicast(shape, sm_count, pinned)) {
    const Tiling tiling = tiling_of(constants);
    const int columns = choices(pinned, "kStagingColumns", {staging_columns(shape, tiling)})[0];
    const std::optional<Constants> concessions = room_for_options(tiling, pinned);
    if (tiling.wgmma_n() % columns != 0 || !concessions) continue;
    if (columns % tiling.box_columns() != 0) {
      if (!pinned.contains("kBlockN")) continue;
      throw InputError(fmt::format("kStagingColumns is {}, but must hold whole boxes of {} columns",
                                   columns, tiling.box_columns()));
    }
    constants.insert(concessions->begin(), concessions->end());
    constants["kStagingColumns"] = columns;
    constants["kStages"] = most_stages(tiling, columns);
    estimates.push_back({constants, time});
  }
  return estimates;
}

Launch plan_overlap(Device& device, const Gemm& gemm, KernelSource source) {
  pin_options(source, gemm);
  const Constants& pinned = source.constants;
  const bool varies_extents = pinned.contains("kM") || is_pinned(pinned, "kN", kArgument) ||
                              is_pinned(pinned, "kK", kArgument);
  const Step& step = find_step("overlap");
  if (varies_extents && source.file == step.source().file) {
    source.file = library_source(step, gemm.shape).file;
  }
  Launch launch =
      plan_clusters(device, with_bf16_output(gemm), std::move(source), estimate_overlap);
  // The first release's kernel takes all extents and D in the place of M, and the library's also
  // takes groups.
  if (launch.kernel->parameter_count() > std::ssize(launch.arguments)) {
    launch.arguments.pop_back();
    add_arguments(launch, extents(gemm), destination(gemm));
  }
  if (launch.kernel->parameter_count() > std::ssize(launch.arguments)) {
    add_arguments(launch, nullptr, 1);
  }
  launch.dependent = true;
  return launch;
}

}  // namespace

extern const Step kStep13{.number = 13,
                          .name = "overlap",
                          .idea = "wait and store while the tensor cores work",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_overlap,
                          .selector = estimate_overlap};

}  // namespace stepgemm
