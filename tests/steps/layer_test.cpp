// Steps 22 to 24.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/files/shapes.h"
#include "common/numerics/formats.h"
#include "common/runtime/files.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/source.h"
#include "tests/steps/layer_cases.h"

namespace stepgemm {
namespace {

using testing::HasSubstr;

using Layers = testing::TestWithParam<const char*>;

void expect_recorded_bits(DeviceKind kind, const char* step) {
  const auto file = nlohmann::json::parse(*try_read_file(source_root() / "results/digests.json"));
  for (const auto& [name, outcome] : layer_outcomes(kind, step)) {
    EXPECT_TRUE(outcome.passed()) << name << "\n" << outcome.failure();
    EXPECT_EQ(outcome.digest, file.at("steps").at(step).value(name, "none")) << name;
  }
}

TEST_P(Layers, PassWithTheRecordedBits) { expect_recorded_bits(DeviceKind::kEmulator, GetParam()); }

TEST_P(Layers, pass_on_gpu_with_the_recorded_bits) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  expect_recorded_bits(DeviceKind::kGpu, GetParam());
}

INSTANTIATE_TEST_SUITE_P(each, Layers, testing::Values("22_swiglu", "23_gather", "24_experts"),
                         [](const auto& info) { return info.param; });

LayerData usual_layer(std::string_view shape = "70x256x512:2of5") {
  return test_layer(parse_shape(shape), DataKind::kScaled, 0);
}

TEST(Layer, has_the_same_bits_in_any_tile_and_order_unless_k_is_split) {
  const LayerData data = usual_layer();
  const LayerResult first = run_layer(DeviceKind::kEmulator, "22", data);
  uint64_t schedule = 0;
  for (const char* other : {"22:kBlockM=128", "23:kBlockM=16", "24:kBlockM=32", "24:kBlockM=128",
                            "24:kBlockM=128,kCopies=1"}) {
    EXPECT_EQ(run_layer(DeviceKind::kEmulator, other, data, ++schedule).out, first.out) << other;
  }
}

TEST(Layer, is_right_in_the_forms_that_add_in_another_order) {
  for (const auto& [contender, shape] :
       {std::pair("22:kFused=0", "70x256x512:2of5"), std::pair("22:kFused=0", "70x256x384"),
        std::pair("22", "650x128x384"), std::pair("24:kOneKernel=1", "20x256x512:2of5"),
        std::pair("24:kSplit=3", "5x128x640:2of5")}) {
    const LayerData data = usual_layer(shape);
    const LayerResult result = run_layer(DeviceKind::kEmulator, contender, data, 1);
    EXPECT_EQ(describe_failure(check_layer(data, result)), "") << contender;
  }
}

TEST(Layer, keeps_a_nan_in_its_tokens_row) {
  LayerData data = usual_layer();
  std::vector<uint16_t> expected = run_layer(DeviceKind::kEmulator, "24", data).out;
  data.x[9 * data.shape.k] = kBf16Nan;
  std::fill_n(&expected[9 * data.shape.k], data.shape.k, kBf16Nan);
  EXPECT_EQ(run_layer(DeviceKind::kEmulator, "24", data).out, expected);
}

TEST(LayerCheck, finds_each_kind_of_fault) {
  const LayerData data = usual_layer();
  const LayerResult right = run_layer(DeviceKind::kEmulator, "24", data);
  const auto failure = [&](const auto& damage) {
    LayerResult result = right;
    damage(result);
    return describe_failure(check_layer(data, result));
  };
  const int64_t place = right.places[0];
  const auto row = std::span(right.hidden).subspan(place * data.shape.n, kScaleBlock);
  const auto size = [](uint8_t code) { return std::abs(e4m3_to_float(code)); };
  const int64_t largest = &*std::ranges::max_element(row, {}, size) - right.hidden.data();
  EXPECT_EQ(failure([](LayerResult& /*result*/) {}), "");
  EXPECT_THAT(failure([&](LayerResult& result) { result.hidden[largest] -= 2; }),
              HasSubstr("of the hidden layer is"));
  EXPECT_THAT(failure([&](LayerResult& result) { result.places[0] = -1; }), HasSubstr("the sort"));
  EXPECT_THAT(failure([](LayerResult& result) { result.out[5] += 64; }),
              HasSubstr("column 5 of the result"));
}

TEST(LayerWorkspace, grows_with_the_routes_and_not_with_the_experts) {
  const auto bytes = [](int64_t tokens, int64_t experts) {
    return static_cast<double>(
        workspace_of({tokens, 4096, 512, experts, 8}, kRouteAlignment, false).bytes);
  };
  EXPECT_LT(bytes(4096, 512), 1.05 * bytes(4096, 8));
  EXPECT_LT(bytes(1, 512), 1.05 * bytes(1, 8));
  EXPECT_NEAR(bytes(8192, 64) / bytes(4096, 64), 2, 0.02);
}

TEST(LayerShape, is_written_as_it_is_read_and_only_layers_take_it) {
  for (const char* text : {"16x768x2048:8of128", "1x128x128:1of4-skewed"}) {
    EXPECT_EQ(to_string(parse_shape(text)), text);
  }
  for (const char* text :
       {"1x128x128:9of8", "1x128x128:of8", "1x128x128:2of8x", "1x8x16:1of2@64"}) {
    EXPECT_THROW(parse_shape(text), InputError) << text;
  }
  for (const auto& [step, shape] :
       {std::pair("13", "8x128x128:1of2"), std::pair("14", "8x128x128:1of2"),
        std::pair("23", "8x128x128"), std::pair("22", "8x128x128:4,4"),
        std::pair("24", "8x192x128:1of2")}) {
    EXPECT_THROW(std::ignore = find_step(step).arrange(parse_shape(shape)), InputError) << step;
  }
}

}  // namespace
}  // namespace stepgemm
