#include "steps/13_overlap/launch.h"

#include <fmt/format.h>

namespace stepgemm {
namespace {

// Four stages of a large tile last long enough to cover the latency of memory. A fifth would only
// cost instructions, because four make the ring's addresses constants of the unrolled loop.
int best_stages(const Gemm& gemm, const Tiling& tiling, int staging_columns) {
  constexpr int kLargeTile = 128 * 160;
  constexpr int kUnroll = 4;
  const int stages = most_stages(gemm.recipe, tiling, staging_columns);
  return tiling.block_m * tiling.block_n >= kLargeTile ? std::min(stages, kUnroll) : stages;
}

// A middling tile has few stages, and each is over quickly. If K is long or the stages are very
// few, one more is worth storing the tile box by box, through a narrower staging tile.
int staging_columns(const Gemm& gemm, const Tiling& tiling) {
  constexpr int kLongK = 4096;
  constexpr int kFewStages = 8;
  constexpr int kVeryFewStages = 5;
  const int whole = tiling.wgmma_n();
  const int box = tiling.box_columns();
  const int stages = best_stages(gemm, tiling, whole);
  const bool pays = stages < (gemm.shape.k >= kLongK ? kFewStages : kVeryFewStages) &&
                    whole == tiling.block_n && best_stages(gemm, tiling, box) > stages;
  return pays ? box : whole;
}

// A tile of one part has no last wgmma under which to begin its store. That shows if others follow,
// unless there is only one row of tiles, whose time goes into reading B.
double exposed_store_microseconds(const Gemm& gemm, const Tiling& tiling) {
  constexpr double kStoreOutput = 4.4e-5;
  const bool is_one_part = gemm.recipe == Recipe::kBlock && tiling.wgmma_n() == tiling.block_n;
  if (!is_one_part || gemm.shape.m <= tiling.block_m) return 0;
  const int64_t followed = ceil_div(tiling.tiles(gemm.shape), gemm.sm_count) - 1;
  return kStoreOutput * static_cast<double>(followed * tiling.block_m * tiling.block_n);
}

}  // namespace

double register_slowness(const Gemm& gemm, const Tiling& tiling) {
  constexpr int kWideWgmma = 112;
  constexpr double kTight = 1.04;
  const bool is_tight = tiling.block_m > 2 * kWarpgroupRows && tiling.wgmma_n() >= kWideWgmma;
  return is_tight && gemm.recipe == Recipe::kBlock ? kTight : 1;
}

std::vector<Tiling> overlap_tilings(const Shape& shape, const Config& pinned) {
  constexpr int kStmatrixColumns = 16;
  std::vector<int> widths = all_widths();
  widths.insert(widths.end(), {144, 176});
  std::vector<Tiling> all;
  for (Tiling tiling : tilings(shape, pinned, widths)) {
    const bool is_wide = tiling.block_n > kScaleBlock;
    // Three consumers would spill.
    const bool may_be_whole = is_wide && tiling.block_m <= 2 * kWarpgroupRows;
    for (const int parts :
         choices(pinned.parts, may_be_whole ? std::vector{0, 1} : std::vector{0})) {
      tiling.parts = parts;
      const bool can_be_stored = tiling.wgmma_n() % kStmatrixColumns == 0;
      if (fits_registers(tiling) && (can_be_stored || !is_wide)) all.push_back(tiling);
    }
  }
  return all;
}

std::vector<Estimate> estimate_overlap(const Gemm& gemm, const Config& pinned) {
  std::vector<Estimate> estimates;
  for (auto& [config, time] :
       estimate_clusters(gemm, pinned, overlap_tilings(gemm.shape, pinned))) {
    const Tiling tiling = tiling_of(config);
    const int columns = choices(pinned.staging_columns, {staging_columns(gemm, tiling)})[0];
    if (tiling.wgmma_n() % columns != 0 || !make_room_for_options(config, gemm)) continue;
    if (columns % tiling.box_columns() != 0) {
      if (pinned.block_n == 0 || config.parts != pinned.parts) continue;
      throw InputError(fmt::format("kStagingColumns is {}, but must hold whole boxes of {} columns",
                                   columns, tiling.box_columns()));
    }
    config.staging_columns = columns;
    config.stages = best_stages(gemm, tiling, columns);
    time = (time + exposed_store_microseconds(gemm, tiling)) * register_slowness(gemm, tiling);
    estimates.push_back({config, time});
  }
  return estimates;
}

Plan plan_overlap(Planner& device, const Gemm& gemm, KernelSource source) {
  // This step's kernel always has N and K compiled in, and never M. The library's has the choice.
  const Constants& constants = source.constants;
  const bool needs_choice = constants.contains("kM") || constants.at("kN") == kArgument ||
                            constants.at("kK") == kArgument;
  if (needs_choice && source.file == find_step("overlap").source().file) {
    source.file = options_kernel();
  }
  Plan plan = plan_main_loop(device, gemm, std::move(source), Layout::kDense);

  // After D's map, this kernel takes only M. The first release's took the extents and D.
  constexpr int kBeforeM = 5;
  constexpr int kInFirstRelease = 7;
  if (plan.kernel->parameter_count() < kInFirstRelease) {
    plan.parameters.resize(kBeforeM);
    plan.parameters.push_back({static_cast<int>(gemm.shape.m)});
  } else if (plan.kernel->parameter_count() == kInFirstRelease) {
    plan.parameters.resize(kInFirstRelease);
  }
  return plan;
}

extern const Step kStep13{.number = 13,
                          .name = "overlap",
                          .idea = "wait and store while the tensor cores work",
                          .plan = plan_overlap,
                          .selector = estimate_overlap};

}  // namespace stepgemm
