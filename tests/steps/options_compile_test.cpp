// The library's options need registers. The largest tiles that a selector still offers with them
// must neither spill nor have their wgmmas serialized.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "common/files/shapes.h"
#include "common/numerics/parallel.h"
#include "common/runtime/planning_device.h"
#include "steps/options/any_width.h"
#include "steps/options/launch.h"
#include "steps/options/recipes.h"

namespace stepgemm {
namespace {

struct TightCase {
  const char* step;
  GemmOptions options;
  int64_t k = 7168;
  Config pinned = {};
};

constexpr GemmOptions kNoExtents = {.compile_n = false, .compile_k = false};
constexpr GemmOptions kFp32WithBias = {.compile_k = false, .fp32_output = true, .bias_bytes = 2};

// Each has the least room of its kind, or has spilled in a tile that is now withheld from it.
const TightCase kTightCases[] = {
    {"overlap", {}, 4096, {.block_m = 128, .cluster_blocks = 1}},
    {"overlap", {.compile_m = true}},
    {"overlap", {.fp32_output = true}, 14336, {.cluster_blocks = 1}},
    {"overlap", {.compile_n = false, .fp32_output = true}, 512, {.cluster_blocks = 1}},
    {"overlap", kNoExtents},
    {"overlap", kFp32WithBias},
    {"overlap", {.fp32_output = true, .bias_bytes = 4}},
    {"overlap", {.bias_bytes = 2}, 512},
    {"grouped_contiguous", kFp32WithBias},
    {"grouped_masked", {.compile_m = true}},
    {"grouped_masked", kNoExtents},
    {"grouped_masked", kFp32WithBias},
    {"grouped_masked", {.fp32_output = true, .bias_bytes = 4}},
    {"grouped_masked", {.bias_bytes = 2}},
    {"any_width", {}},
    {"any_width", {}, 4096, {.block_m = 128}},
    {"weight_gradient", kNoExtents},
    {"weight_gradient", {.compile_k = false}},
    {"bf16", kFp32WithBias},
    {"bf16", {.is_fp16 = true, .transposed_a = true, .transposed_b = true}},
    {"bf16_gradient", {.transposed_a = true, .transposed_b = true}},
    {"grouped_contiguous", {.prefix_alignment = 128, .clears_padding = true}},
    {"row_scales", {}},
    {"row_scales", {}, 4096, {.block_m = 128}},
    {"row_scales_split", {.bias_bytes = 2}},
    {"overlap", kFp32WithBias, 7168, {.block_m = 128, .block_n = 176}},
    {"overlap", {.bias_bytes = 2}, 7168, {.block_m = 128, .block_n = 192, .parts = 1}},
    {"overlap", kNoExtents, 7168, {.block_m = 128, .block_n = 192, .parts = 1}},
    {"grouped_masked", kNoExtents, 7168, {.block_m = 128, .block_n = 176}},
    {"row_scales", {}, 4096, {.block_m = 128, .block_n = 192, .parts = 1}},
    {"weight_gradient", {.compile_k = false, .has_packed_groups = true}},
    {"stream_k", {}},
    {"stream_k", kNoExtents},
    {"stream_k", kNoExtents, 7168, {.block_m = 192}},
    {"stream_k", kFp32WithBias},
    {"stream_k", {.fp32_output = true, .bias_bytes = 4}},
    {"stream_k", {.bias_bytes = 2}},
};

const Step& step_named(std::string_view name) {
  for (const Step* step : {&kRowScales, &kRowScalesSplit, &kBf16Gradient, &kAnyWidth}) {
    if (step->name == name) return *step;
  }
  return find_step(name);
}

TEST(Options, LeaveTheLargestTilesTheirRegisters) {
  constexpr int kSms = 132;
  constexpr int32_t kRows = 12288;
  const auto size = [](const Estimate& offer) {
    return std::pair(offer.config.block_m * offer.config.block_n, offer.config.cluster_blocks);
  };
  parallel_for(std::ssize(kTightCases), [&](int64_t index) {
    const auto [name, options, k, pinned] = kTightCases[index];
    const Step& step = step_named(name);
    Shape shape = {kRows, 14336, k};
    const bool has_groups = step.layout == Layout::kContiguous || step.layout == Layout::kMasked;
    if (has_groups && !options.transposed_a) shape.groups = {kRows};
    const Gemm gemm = {step.arrange(shape), step.recipe, kSms, {}, options};
    KernelSource source = library_source(step, gemm);
    Config config = std::ranges::max(step.selector(gemm, pinned), {}, size).config;
    if (!loads_scales(step.recipe)) config.loaded_rows = config.block_m;
    specialize(source, gemm, config);
    PlanningDevice device(kSms);
    const Plan plan = step.plan(device, gemm, source);
    EXPECT_EQ(planned_cubin(plan).warnings, "") << fmt::format("{} {}", name, source.constants);
  });
}

// 192x144 in one part fits the registers on paper, but spills.
TEST(Options, ThreeConsumersGetNoWgmmaWiderThanAScaleBlock) {
  const Gemm gemm = {{12288, 14336, 7168}, Recipe::kBlock, 132};
  for (const char* step : {"overlap", "stream_k"}) {
    for (const auto& [config, time] : find_step(step).selector(gemm, {.block_m = 192})) {
      EXPECT_LE(tiling_of(config).wgmma_n(), kScaleBlock) << step;
    }
  }
}

TEST(Layer, no_kernel_spills) {
  const std::array shapes = {"8192x768x2048:8of128", "8192x256x7168:8of256",
                             "1024x384x4096:8of128", "1024x1408x2944:6of160",
                             "4096x3584x4096:2of8",  "1x256x7168:8of256",
                             "4096x14336x4096"};
  parallel_for(std::ssize(shapes), [&](int64_t index) {
    const Layer layer = layer_of(parse_shape(shapes[index]), 132);
    const Step& step = find_step(layer.top == 0 ? "swiglu" : "experts");
    PlanningDevice device(layer.sm_count);
    for (const auto& [name, plan] : step.plan_layer(device, layer, step.source()).stages) {
      EXPECT_EQ(planned_cubin(plan).warnings, "") << shapes[index] << ' ' << name;
    }
  });
}

}  // namespace
}  // namespace stepgemm
