#include "steps/20_quantize/launch.h"

#include "common/numerics/layout_rules.h"
#include "steps/step.h"

namespace stepgemm {

extern const Step kStep20{
    .number = 20,
    .name = "quantize",
    .idea = "casts to FP8 at the speed of memory, and cache hints",
    .work = Work::kCast,
    .written_anew =
        "cast.cuh kernel.cu per_block.cu per_channel.cu per_row.cu scales.cu streams.cu"};

namespace {

std::filesystem::path step_file(std::string_view name) {
  return kStep20.source().file.replace_filename(name);
}

Plan scales_plan(Planner& device, const std::string& entry) {
  const KernelSource source = {.file = step_file("scales.cu"),
                               .exports = {"kThreads", "kTile", "sizeof(SharedStorage)"},
                               .entry = entry};
  const auto kernel = device.compile(source);
  return {.source = source, .kernel = kernel, .threads = kernel->exported("kThreads")};
}

Plan thread_for_each_word(Planner& device, const std::string& entry, const PackedLayout& layout) {
  require_packed(layout);
  Plan plan = scales_plan(device, entry);
  // All groups may be empty, but a grid may not.
  plan.blocks = std::max<int64_t>(ceil_div(layout.words(), plan.threads), 1);
  plan.parameters = parameters(kA, kDScales, kCounts, static_cast<int>(layout.group_blocks.size()),
                               m_major_stride(layout.rows));
  return plan;
}

}  // namespace

KernelSource cast_source(Scaling scaling) {
  constexpr std::array kFiles = {"kernel.cu", "per_block.cu", "per_channel.cu", "per_row.cu"};
  return {.file = step_file(kFiles.at(static_cast<size_t>(scaling))), .entry = "quantize"};
}

Plan plan_cast(Planner& device, const Cast& cast, Element type, KernelSource source,
               std::optional<CastStrides> strides) {
  require_cast(cast);
  if (type == Element::kE4m3) throw InputError("the input: expected BF16 or FP32, got E4M3");

  source.constants["kInputBytes"] = element_bytes(type);
  if (cast.scaling != Scaling::kRow) source.constants["kGranularity"] = cast.granularity;
  source.constants["kPowerOfTwo"] = cast.power_of_two ? 1 : 0;
  source.exports = {"kTileRows", "kTileColumns", "kThreads"};
  const bool has_shared = cast.scaling == Scaling::kBlock || cast.scaling == Scaling::kRow;
  if (has_shared) source.exports.emplace_back("sizeof(SharedStorage)");
  const auto kernel = device.compile(source);

  const CastStrides apart =
      strides.value_or(CastStrides{cast.columns, cast.value_stride(), cast.scale_stride()});
  const Slot scales = source.constants.contains("kHasScale") ? kAScales : kDScales;
  auto given = parameters(kA, kD, scales, static_cast<int>(cast.rows),
                          static_cast<int>(cast.columns), apart.values, apart.scales, apart.input);
  // A learner's kernel may leave out the input's stride.
  if (!strides && kernel->parameter_count() == std::ssize(given) - 1) given.pop_back();
  return {.source = source,
          .kernel = kernel,
          .blocks = ceil_div(cast.rows, kernel->exported("kTileRows")) *
                    ceil_div(cast.columns, kernel->exported("kTileColumns")),
          .threads = kernel->exported("kThreads"),
          .shared_bytes = has_shared ? kernel->exported("sizeof(SharedStorage)") : 0,
          .parameters = std::move(given)};
}

Plan plan_transpose_scales(Planner& device, int64_t rows, int64_t k_blocks,
                           std::optional<int64_t> stride) {
  require_extent("the scales' rows", rows);
  require_extent("the scales' K blocks", k_blocks);
  Plan plan = scales_plan(device, "transpose_scales");
  const int tile = plan.kernel->exported("kTile");
  plan.blocks = ceil_div(rows, tile) * ceil_div(k_blocks, tile);
  plan.shared_bytes = plan.kernel->exported("sizeof(SharedStorage)");
  plan.parameters = parameters(kA, kDScales, static_cast<int>(rows), static_cast<int>(k_blocks),
                               stride.value_or(m_major_stride(rows)));
  return plan;
}

Plan plan_pack_scales(Planner& device, const PackedLayout& layout) {
  return thread_for_each_word(device, "pack_scales", layout);
}

Plan plan_unpack_scales(Planner& device, const PackedLayout& layout) {
  return thread_for_each_word(device, "unpack_scales", layout);
}

Launch plan_stream(Planner& device, const std::string& entry, int hints, int64_t chunks) {
  const auto kernel = device.compile({.file = step_file("streams.cu"),
                                      .constants = {{"kHints", hints}},
                                      .exports = {"kThreads", "kLoads"},
                                      .entry = entry});
  const int threads = kernel->exported("kThreads");
  return {.kernel = kernel,
          .blocks = ceil_div(chunks, threads * kernel->exported("kLoads")),
          .threads = threads,
          .arguments = {}};
}

}  // namespace stepgemm
