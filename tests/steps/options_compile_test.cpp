// The library's options need registers. The largest tiles that a selector still offers with them
// must neither spill nor have their wgmmas serialized.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "common/numerics/parallel.h"
#include "common/runtime/planning_device.h"
#include "steps/options/launch.h"

namespace stepgemm {
namespace {

constexpr int kCardSms = 132;
constexpr GemmOptions kNoExtents = {.compile_n = false, .compile_k = false};

void expect_no_warnings(std::string_view name, const std::vector<GemmOptions>& all_options) {
  const Step& step = find_step(name);
  Shape shape = {.m = 4096, .n = 4096, .k = 7168};
  if (step.layout == Layout::kMasked) shape = step.arrange({4096, 4096, 7168, {4096}});
  const auto size = [](const Estimate& offer) {
    const Constants& constants = offer.constants;
    return std::pair(constants.at("kBlockM") * constants.at("kBlockN"),
                     constants.at("kClusterBlocks"));
  };
  parallel_for(std::ssize(all_options), [&](int64_t index) {
    const GemmOptions& options = all_options[index];
    const std::vector<Estimate> offers = step.selector(shape, kCardSms, option_constants(options));
    KernelSource source = library_source(step, shape);
    source.constants.merge(std::ranges::max(offers, {}, size).constants);
    const auto device = open_planning_device(kCardSms);
    const Launch launch = step.plan(*device, {.shape = shape, .options = options}, source);
    EXPECT_EQ(planned_cubin(launch).warnings, "")
        << fmt::format("{} {} {}", name, source.constants, option_constants(options));
  });
}

TEST(Options, LeaveTheLargestTilesTheirRegisters) {
  for (const char* step : {"overlap", "grouped_masked"}) {
    expect_no_warnings(step, {kNoExtents,
                              {.fp32_output = true},
                              {.bias_type = Element::kBf16},
                              {.fp32_output = true, .bias_type = Element::kFp32}});
  }
  expect_no_warnings("weight_gradient", {kNoExtents, {.compile_k = false}});
}

}  // namespace
}  // namespace stepgemm
