#include "steps/20_quantize/launch.h"

#include "common/numerics/layout_rules.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

std::filesystem::path step_file(std::string_view name) {
  return source_root() / "steps" / QuantizeStep::kFolder / name;
}

Launch scales_launch(Device& device, const std::string& entry) {
  const auto kernel = device.compile({.file = step_file("scales.cu"),
                                      .exports = {"kThreads", "kTile", "sizeof(SharedStorage)"},
                                      .entry = entry});
  return {.kernel = kernel, .threads = kernel->exported("kThreads"), .arguments = {}};
}

Launch thread_for_each_word(Device& device, const std::string& entry, const PackedLayout& layout,
                            const void* group_blocks, const void* from, void* to) {
  require_packed(layout);
  Launch launch = scales_launch(device, entry);
  // All groups may be empty, but a grid may not.
  launch.blocks = std::max<int64_t>(ceil_div(layout.words(), launch.threads), 1);
  launch.arguments = arguments(from, to, group_blocks, static_cast<int>(layout.group_blocks.size()),
                               m_major_stride(layout.rows));
  return launch;
}

}  // namespace

bool QuantizeStep::is_named(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  return name == kName || name == kFolder || name == std::to_string(kNumber);
}

KernelSource QuantizeStep::source(Scaling scaling) {
  constexpr std::array kFiles = {"kernel.cu", "per_block.cu", "per_channel.cu"};
  return {.file = step_file(kFiles.at(static_cast<size_t>(scaling))), .entry = "quantize"};
}

Launch plan_cast(Device& device, const Cast& cast, Element type, const void* input, void* values,
                 void* scales, KernelSource source, std::optional<CastStrides> strides) {
  require_cast(cast);
  if (type == Element::kE4m3) throw InputError("the input: expected BF16 or FP32, got E4M3");
  require_aligned("the input", input);
  require_aligned("the values", values);
  require_aligned("the scales", scales);

  source.constants["kInputBytes"] = element_bytes(type);
  source.constants["kGranularity"] = cast.granularity;
  source.constants["kPowerOfTwo"] = cast.power_of_two ? 1 : 0;
  source.exports = {"kTileRows", "kTileColumns", "kThreads"};
  const bool has_shared = cast.scaling == Scaling::kBlock;
  if (has_shared) source.exports.emplace_back("sizeof(SharedStorage)");
  const auto kernel = device.compile(source);

  const CastStrides apart =
      strides.value_or(CastStrides{cast.columns, cast.value_stride(), cast.scale_stride()});
  auto given = arguments(input, values, scales, static_cast<int>(cast.rows),
                         static_cast<int>(cast.columns), apart.values, apart.scales, apart.input);
  // A learner's kernel may leave out the input's stride.
  if (!strides && kernel->parameter_count() == std::ssize(given) - 1) given.pop_back();
  return {.kernel = kernel,
          .blocks = ceil_div(cast.rows, kernel->exported("kTileRows")) *
                    ceil_div(cast.columns, kernel->exported("kTileColumns")),
          .threads = kernel->exported("kThreads"),
          .shared_bytes = has_shared ? kernel->exported("sizeof(SharedStorage)") : 0,
          .arguments = std::move(given)};
}

Launch plan_transpose_scales(Device& device, int64_t rows, int64_t k_blocks, const void* from,
                             void* to, std::optional<int64_t> stride) {
  require_extent("the scales' rows", rows);
  require_extent("the scales' K blocks", k_blocks);
  Launch launch = scales_launch(device, "transpose_scales");
  const int tile = launch.kernel->exported("kTile");
  launch.blocks = ceil_div(rows, tile) * ceil_div(k_blocks, tile);
  launch.shared_bytes = launch.kernel->exported("sizeof(SharedStorage)");
  launch.arguments = arguments(from, to, static_cast<int>(rows), static_cast<int>(k_blocks),
                               stride.value_or(m_major_stride(rows)));
  return launch;
}

Launch plan_pack_scales(Device& device, const PackedLayout& layout, const void* group_blocks,
                        const void* scales, void* words) {
  return thread_for_each_word(device, "pack_scales", layout, group_blocks, scales, words);
}

Launch plan_unpack_scales(Device& device, const PackedLayout& layout, const void* group_blocks,
                          const void* words, void* scales) {
  return thread_for_each_word(device, "unpack_scales", layout, group_blocks, words, scales);
}

Launch plan_stream(Device& device, const std::string& entry, int hints, int64_t chunks) {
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
