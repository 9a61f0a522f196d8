#include "tests/steps/layer_cases.h"

#include <climits>

#include "bench/layer/device_layer.h"
#include "common/files/shapes.h"
#include "common/numerics/digest.h"
#include "common/numerics/formats.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

struct LayerCase {
  const char* name;
  const char* shape;
  void (*change)(LayerData& data) = [](LayerData& /*data*/) {};
};

// Most share their sizes, and so their kernels.
constexpr const char* kUsual = "70x256x512:2of5";

const LayerCase kLayerCases[] = {
    {"some_routes_elsewhere", kUsual},
    {"one_token", "1x256x512:2of5"},
    {"all_on_one_expert_twice", kUsual, [](LayerData& data) { std::ranges::fill(data.ids, 3); }},
    {"all_elsewhere", kUsual,
     [](LayerData& data) {
       std::ranges::fill(data.ids, -1);
       std::ranges::fill(data.route_weights, NAN);
     }},
    {"ids_out_of_range", kUsual,
     [](LayerData& data) { std::ranges::copy(std::array{5, -2, INT_MAX, INT_MIN}, &data.ids[7]); }},
    {"one_nan", kUsual, [](LayerData& data) { data.x[9 * data.shape.k + 130] = kBf16Nan; }},
    {"zeros", kUsual, [](LayerData& data) { std::fill_n(data.x.begin(), 3 * data.shape.k, 0); }},
    {"many_empty_experts", "9x128x256:3of512"},
    {"several_tiles_in_pairs", "350x128x256:2of2"},
    {"several_sorters", "130x128x256:17of18-skewed",
     [](LayerData& data) {
       for (size_t i = 0; i < data.ids.size(); ++i) data.ids[i] = i % 11 == 0 ? data.ids[i] : -1;
     }},
};

}  // namespace

LayerResult run_layer(DeviceKind kind, std::string_view contender, const LayerData& data,
                      uint64_t schedule) {
  constexpr int kSms = 8;
  const auto device = kind == DeviceKind::kGpu
                          ? open_gpu(kSms)
                          : open_emulator({.sm_count = kSms, .schedule = schedule});
  const DeviceLayer inputs(*device, data);
  const LayerPlan plan = parse_contender(contender).plan_layer(*device, data.shape);
  return LayerRun(*device, inputs, plan, data.shape).run();
}

std::map<std::string, Outcome> layer_outcomes(DeviceKind kind, std::string_view contender) {
  std::map<std::string, Outcome> outcomes;
  for (const LayerCase& each : kLayerCases) {
    LayerData data = test_layer(parse_shape(each.shape), DataKind::kScaled, 0);
    each.change(data);
    const LayerResult result = run_layer(kind, contender, data);
    outcomes[each.name] = {.shape = data.shape,
                           .check = check_layer(data, result),
                           .digest = digest<uint16_t>(result.out)};
  }
  return outcomes;
}

}  // namespace stepgemm
