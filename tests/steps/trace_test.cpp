// A card leaves the same marks as the emulator, at times that make sense.
#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/device_choice.h"
#include "common/runtime/gpu_device.h"
#include "steps/step.h"

namespace stepgemm {
namespace {

using Json = nlohmann::json;

Json traced(const Step& step, DeviceKind kind) {
  const std::string name = step.folder_name();
  const std::string device(to_string(kind));
  const std::string out = testing::TempDir() + "stepgemm_test_trace.json";
  const std::array words = {
      "stepgemm", "trace",        name.c_str(), "--sms=2",  "--shape=256x512x512",
      "--device", device.c_str(), "--out",      out.c_str()};
  EXPECT_EQ(run_command_line(std::array{Command{"trace", "", trace_command}}, words), kExitCorrect);
  Json trace = Json::parse(std::ifstream(out));
  std::filesystem::remove(out);
  return trace;
}

// Each slice's track and activity.
std::vector<std::pair<int, std::string>> order_of(const Json& trace) {
  std::vector<std::pair<int, std::string>> order;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("ph") == "X") order.emplace_back(event.at("tid"), event.at("name"));
  }
  return order;
}

class Trace : public testing::TestWithParam<const Step*> {};

TEST_P(Trace, HasTheEmulatorsOrder) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  const Json trace = traced(*GetParam(), DeviceKind::kGpu);
  EXPECT_EQ(order_of(trace), order_of(traced(*GetParam(), DeviceKind::kEmulator)));
  for (const Json& event : trace.at("traceEvents")) EXPECT_GE(event.value("dur", 0.0), 0);
  const Json& summary = trace.at("otherData").at("summary");
  EXPECT_GT(summary.value("nanoseconds", 0), 0);
  EXPECT_GT(summary.value("wgmma_in_flight", 0.0), 0);
  EXPECT_LT(summary.value("wgmma_in_flight", 0.0), 1);
}

std::vector<const Step*> some_steps() {
  std::vector<const Step*> steps = top_steps();
  steps.push_back(&find_step("wgmma"));
  return steps;
}

INSTANTIATE_TEST_SUITE_P(gpu, Trace, testing::ValuesIn(some_steps()),
                         [](const auto& step) { return step.param->folder_name(); });

}  // namespace
}  // namespace stepgemm
