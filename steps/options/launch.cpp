#include "steps/options/launch.h"

#include <fmt/format.h>

#include <utility>

#include "common/runtime/source.h"
#include "steps/options/any_width.h"
#include "steps/options/widths.h"

namespace stepgemm {
namespace {

// A block that splits K stores only a slice of its tile, in boxes that suit the slice.
constexpr const char* kSliceBoxColumns = "StagingTile<kStagingColumns>::kBoxColumns";

// The operand lies as `groups` matrices [K, rows], and is loaded in square boxes.
void transpose(TensorMapSpec& spec, int64_t groups) {
  spec.rows = groups * std::exchange(spec.columns, spec.rows / groups);
  spec.box_rows = spec.box_columns;
}

// To TMA, groups of rows are one tall A, B and D, and groups along K are one long A and B.
std::vector<Parameter> operand_maps(const Gemm& gemm, const Kernel& kernel) {
  const Shape& shape = gemm.shape;
  const bool along_k = shape.layout == Layout::kAlongK;
  Gemm whole = gemm;
  whole.shape = {along_k ? shape.m : stored_rows(shape),
                 along_k ? shape.n : group_count(shape) * shape.n, stored_k(shape)};
  MapOf a = a_map(whole, kernel);
  MapOf b = b_map(whole, kernel, kernel.exported("kClusterBlocks"));
  if (!loads_scales(gemm.recipe)) a.spec.box_rows = kernel.exported("kLoadedRows");
  if (!has_scales(gemm.recipe)) {
    a.spec.element = b.spec.element = Element::kBf16;
    a.spec.swizzle_bytes = b.spec.swizzle_bytes *= element_bytes(Element::kBf16);
  }
  if (gemm.options.transposed_a) transpose(a.spec, 1);
  if (gemm.options.transposed_b) transpose(b.spec, along_k ? 1 : group_count(shape));
  return parameters(a, b);
}

std::vector<Parameter> scale_parameters(const Gemm& gemm, const Kernel& kernel) {
  MapOf a = a_scales_map(gemm, kernel);
  a.spec.columns = kernel_rows(gemm.shape);
  // Each masked group has its own scales of A: as if K were that much longer.
  if (gemm.shape.layout == Layout::kMasked) a.spec.rows *= group_count(gemm.shape);
  if (facts_of(gemm.recipe).b_scales == Scales::kBlock) return parameters(a, kBScales);
  MapOf b = {kBScales, a.spec};
  b.spec.columns = gemm.shape.n;
  b.spec.row_stride = gemm.b_scales_stride();
  b.spec.box_columns = kernel.exported("kBlockN");
  return parameters(a, b);
}

// The map's type of element is also the type in which TMA adds. A box has no more rows than a
// group.
MapOf sums_map(const Gemm& gemm, const Kernel& kernel) {
  const int box_columns = kernel.exported("kBoxColumns");
  return {kD,
          {.element = Element::kFp32,
           .rows = stored_rows(gemm.shape),
           .columns = gemm.shape.n,
           .row_stride = gemm.d_stride(),
           .box_rows = std::min(kernel.exported("kWarpRows"), int_extents(gemm.shape)[0]),
           .box_columns = box_columns,
           .swizzle_bytes = box_columns * element_bytes(Element::kFp32)}};
}

std::vector<Parameter> output_parameters(const Gemm& gemm, const Kernel& kernel, bool splits_k) {
  if (adds_to_d(gemm.recipe)) return parameters(sums_map(gemm, kernel), extents(gemm.shape));
  MapOf d = d_map(gemm, kernel);
  d.spec.rows = stored_rows(gemm.shape);
  if (splits_k) {
    d.spec.box_columns = kernel.exported(kSliceBoxColumns);
    d.spec.swizzle_bytes = d.spec.box_columns * element_bytes(Element::kBf16);
  }
  // A kernel stores FP32 without its map of D, but the map must still be valid.
  if (gemm.options.fp32_output) d.spec.row_stride *= sizeof(float) / sizeof(uint16_t);
  return parameters(d, extents(gemm.shape), destination(gemm));
}

// RowScaleArguments, of kernel.cu.
Parameter row_scale_arguments(const Gemm& gemm) {
  const bool by_rows = gemm.recipe == Recipe::kRow;
  const auto group_stride = [&](bool has_groups, int64_t stride) {
    if (by_rows && has_groups && !std::in_range<int>(stride)) {
      throw InputError(fmt::format("the scales' stride of {} does not fit an int", stride));
    }
    return by_rows && has_groups ? static_cast<int>(stride) : 0;
  };
  return {by_rows ? Field(kAScales) : Zeros{},
          group_stride(gemm.shape.layout == Layout::kMasked, gemm.strides.a_scales),
          group_stride(gemm.shape.layout != Layout::kDense, gemm.strides.b_scales)};
}

// any_width.cu takes an array of maps in the place of B's, and in that of D's.
void add_narrower_maps(Plan& plan) {
  constexpr int kMapOfB = 1;
  constexpr int kMapOfD = 4;
  const Kernel& kernel = *plan.kernel;
  MapOf b = std::get<MapOf>(plan.parameters[kMapOfB].front());
  MapOf d = std::get<MapOf>(plan.parameters[kMapOfD].front());
  const int block_m = kernel.exported("kBlockM");
  for (int index = 1; index < kernel.exported("kWidths"); ++index) {
    const NthWidth width = {block_m, kernel.exported("kBlockN"), index};
    b.spec.box_rows = width.block_n / plan.cluster_blocks;
    d.spec.box_columns = Tiling{block_m, width.block_n, 1, width.parts}.box_columns();
    d.spec.swizzle_bytes = d.spec.box_columns * element_bytes(Element::kBf16);
    plan.parameters[kMapOfB].emplace_back(b);
    plan.parameters[kMapOfD].emplace_back(d);
  }
}

// Where groups divide the rows, a cluster takes any tiles that follow each other.
int64_t most_stacks(const Shape& shape, const Kernel& kernel, Layout layout) {
  if (layout == Layout::kDense || layout == Layout::kAlongK) {
    return group_count(shape) * count_stacks(shape, kernel);
  }
  const int64_t tiles = ceil_div(kernel_rows(shape), kernel.exported("kBlockM")) *
                        ceil_div(shape.n, kernel.exported("kBlockN"));
  const int64_t pieces = layout == Layout::kMasked ? group_count(shape) : 1;
  return ceil_div(pieces * tiles, kernel.exported("kClusterBlocks"));
}

}  // namespace

std::filesystem::path options_kernel() { return source_root() / "steps/options/kernel.cu"; }

KernelSource library_source(const Step& step, const Gemm& gemm) {
  const GemmOptions& options = gemm.options;
  if (options.has_packed_groups) return {options_kernel().replace_filename("packed_gradient.cu")};
  if (&step == &kAnyWidth) {
    return {options_kernel().replace_filename("any_width.cu"), {{"kWidths", kMostWidths}}};
  }
  if (step.name == "decode" || step.recipe == Recipe::kGradient) return step.source();
  KernelSource source = {.file = options_kernel(),
                         .constants = {{"kTransposedA", options.transposed_a},
                                       {"kTransposedB", options.transposed_b}}};
  if (adds_to_d(step.recipe)) {
    source.file.replace_filename("gradient.cu");
    return source;
  }
  source.constants.insert({{"kLayout", static_cast<int>(gemm.shape.layout)},
                           {"kAlignment", options.prefix_alignment},
                           {"kClearsPadding", options.clears_padding},
                           {"kInputBytes", operand_bytes(step.recipe)}});
  if (step.recipe == Recipe::kRow) {
    source.constants.insert({{"kAScales", options.has_one_a_scale ? 1 : 2},
                             {"kBScales", options.has_one_b_scale ? 1 : 2}});
  }
  return source;
}

Parameter extents(const Shape& shape) {
  const auto [m, n, k] = int_extents(shape);
  return {m, n, k};
}

Parameter destination(const Gemm& gemm) {
  if (!std::in_range<int>(gemm.d_stride())) {
    throw InputError(fmt::format("D's row stride of {} does not fit an int", gemm.d_stride()));
  }
  return {kD, gemm.options.bias_bytes != 0 ? Field(kBias) : Zeros{},
          static_cast<int>(stored_rows(gemm.shape)), static_cast<int>(gemm.d_stride())};
}

bool make_room_for_options(Config& config, const Gemm& gemm) {
  const GemmOptions& options = gemm.options;
  constexpr int kWide = 224;
  constexpr int kWidest = 256;
  constexpr int kBoxSide = 64;
  const int slice = config.block_n / std::max(config.cluster_blocks, 1);
  if (options.transposed_b && slice % kBoxSide != 0) return false;
  const bool changes_output = options.fp32_output || options.bias_bytes != 0;
  if (config.block_m > 2 * kWarpgroupRows) {
    const bool has_arguments = !options.compile_n || !options.compile_k;
    const bool needs_more = has_arguments || gemm.recipe == Recipe::kRow;
    if (changes_output || (needs_more && config.block_n >= config.block_m)) return false;
  }
  // The width of a tile in two parts that takes as many registers.
  const int width = (config.block_n + tiling_of(config).wgmma_n()) * 2 / 3;
  if (changes_output && width >= kWide) config.consumer_unroll = 1;
  if (width < kWidest) return true;
  const bool lacks_n_and_peer = !options.compile_n && config.cluster_blocks == 1;
  return options.bias_bytes != sizeof(float) && !(options.fp32_output && lacks_n_and_peer);
}

Plan plan_main_loop(Planner& device, const Gemm& gemm, KernelSource source, Layout layout) {
  // A ready cubin lists its exports, so their order must stay.
  source.exports.emplace_back("kClusterBlocks");
  if (!loads_scales(gemm.recipe)) source.exports.emplace_back("kLoadedRows");
  if (adds_to_d(gemm.recipe)) {
    source.exports.insert(source.exports.end(), {"kWarpRows", "kBoxColumns"});
  } else {
    export_store_box(source);
  }
  const bool splits_k = source.constants.contains("kSplit");
  if (splits_k) source.exports.insert(source.exports.end(), {"kSplit", kSliceBoxColumns});
  const bool has_widths = source.constants.contains("kWidths");
  if (has_widths) source.exports.emplace_back("kWidths");
  Plan plan = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *plan.kernel;
  plan.cluster_blocks = kernel.exported(splits_k ? "kSplit" : "kClusterBlocks");
  const int64_t stacks = has_widths ? gemm.sm_count : most_stacks(gemm.shape, kernel, layout);
  plan.blocks = splits_k ? stacks * plan.cluster_blocks
                         : persistent_blocks(gemm.sm_count, plan.cluster_blocks, stacks);
  plan.dependent = true;

  const auto add = [&](const std::vector<Parameter>& more) {
    plan.parameters.insert(plan.parameters.end(), more.begin(), more.end());
  };
  add(operand_maps(gemm, kernel));
  // The library's kernel has the parameters of all recipes.
  constexpr int kAllParameters = 10;
  const bool has_all = kernel.parameter_count() == kAllParameters;
  if (loads_scales(gemm.recipe)) {
    add(scale_parameters(gemm, kernel));
  } else if (has_all) {
    add(parameters(Zeros{sizeof(TensorMap)}, has_scales(gemm.recipe) ? Field(kBScales) : Zeros{}));
  }
  add(output_parameters(gemm, kernel, splits_k));
  const bool names_rows = layout == Layout::kContiguous && gemm.options.prefix_alignment == 0;
  const Field table = names_rows ? kRowGroups : kCounts;
  add(parameters(layout == Layout::kDense ? Zeros{} : table,
                 static_cast<int>(group_count(gemm.shape))));
  if (has_all) plan.parameters.push_back(row_scale_arguments(gemm));
  if (gemm.options.has_packed_groups) add(parameters(kA, kB, kWorkspace));
  if (has_widths) add_narrower_maps(plan);
  return plan;
}

}  // namespace stepgemm
