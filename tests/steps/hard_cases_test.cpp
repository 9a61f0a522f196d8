// Every step on every hard case. docs/reference/checking.md says how to run a part, and how to
// record digests.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "common/files/output_file.h"
#include "common/files/shapes.h"
#include "common/runtime/files.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/source.h"
#include "tests/steps/layer_cases.h"
#include "tests/steps/trials.h"

namespace stepgemm {
namespace {

using Json = nlohmann::json;

constexpr int kDigestsFormatVersion = 1;
constexpr DeviceKind kGpu = DeviceKind::kGpu;
constexpr DeviceKind kEmulator = DeviceKind::kEmulator;

// The steps that --gtest_filter has left in the running suite.
std::vector<const Step*> chosen_steps() {
  const testing::TestSuite& suite = *testing::UnitTest::GetInstance()->current_test_suite();
  std::vector<const Step*> steps;
  for (int index = 0; index < suite.total_test_count(); ++index) {
    const testing::TestInfo& test = *suite.GetTestInfo(index);
    const std::string_view name = test.name();
    if (test.should_run()) steps.push_back(&find_step(name.substr(name.rfind('/') + 1)));
  }
  return steps;
}

// Runs the trials of all chosen steps together, before the first test asks for its own.
template <Size kSize, DeviceKind... kKinds>
class StepSuite : public testing::TestWithParam<const Step*> {
 public:
  static void SetUpTestSuite() {
    if (!why_skip()) (run_trials(kKinds, kSize, chosen_steps()), ...);
  }

 protected:
  void SetUp() override {
    if (const auto reason = why_skip()) GTEST_SKIP() << *reason;
  }

  static const Outcomes& on(DeviceKind kind) { return outcomes(kind, kSize, *GetParam()); }

 private:
  static std::optional<std::string> why_skip() {
    return ((kKinds == kGpu) || ...) ? why_no_gpu() : std::nullopt;
  }
};

void expect_passed(const Outcomes& outcomes) {
  for (const auto& [name, outcome] : outcomes) {
    EXPECT_TRUE(outcome.passed()) << name << " " << to_string(outcome.shape) << "\n"
                                  << outcome.failure();
  }
}

Json digests_of(const Outcomes& outcomes) {
  Json digests;
  for (const auto& [name, outcome] : outcomes) digests[name] = outcome.digest;
  return digests;
}

void expect_same_bits(const Outcomes& emulated, const Json& of_gpu) {
  for (const auto& [name, outcome] : emulated) {
    EXPECT_FALSE(outcome.digest.empty()) << name << "\n" << outcome.failure();
    EXPECT_EQ(outcome.digest, of_gpu.value(name, "none")) << name << " differs from the GPU's";
  }
}

using Emulator = StepSuite<Size::kSmall, kEmulator>;
using Small = StepSuite<Size::kSmall, kGpu>;
using Large = StepSuite<Size::kLarge, kGpu>;
using Bits = StepSuite<Size::kSmall, kGpu, kEmulator>;

TEST_P(Emulator, Passes) { expect_passed(on(kEmulator)); }
TEST_P(Small, Passes) { expect_passed(on(kGpu)); }
TEST_P(Large, Passes) { expect_passed(on(kGpu)); }
TEST_P(Bits, AreTheEmulators) { expect_same_bits(on(kEmulator), digests_of(on(kGpu))); }

TEST_P(Emulator, GivesTheRecordedBits) {
  const auto text = try_read_file(source_root() / "results/digests.json");
  if (!text)
    GTEST_SKIP()
        << "there is no results/digests.json: docs/reference/checking.md shows how to record it";
  const Json file = Json::parse(*text);
  ASSERT_EQ(file.at("format_version"), kDigestsFormatVersion);
  const std::string step = GetParam()->folder_name();
  ASSERT_TRUE(file.at("steps").contains(step))
      << "record the digests again: see docs/reference/checking.md";
  expect_same_bits(on(kEmulator), file["steps"][step]);
}

std::string step_name(const testing::TestParamInfo<const Step*>& info) {
  return info.param->folder_name();
}

auto each_step() { return testing::ValuesIn(gemm_steps()); }

INSTANTIATE_TEST_SUITE_P(cpu, Emulator, each_step(), step_name);
INSTANTIATE_TEST_SUITE_P(gpu, Small, each_step(), step_name);
INSTANTIATE_TEST_SUITE_P(gpu, Large, each_step(), step_name);
INSTANTIATE_TEST_SUITE_P(gpu, Bits, each_step(), step_name);

TEST(Digests, record_on_gpu) {
  const char* const path = std::getenv("STEPGEMM_RECORD_DIGESTS");
  if (path == nullptr) GTEST_SKIP() << "STEPGEMM_RECORD_DIGESTS names no file";
  Json file = {{"format_version", kDigestsFormatVersion}, {"card", open_gpu()->name()}};
  run_trials(kGpu, Size::kSmall, gemm_steps());
  for (const Step* step : gemm_steps()) {
    SCOPED_TRACE(step->folder_name());
    expect_passed(outcomes(kGpu, Size::kSmall, *step));
    file["steps"][step->folder_name()] = digests_of(outcomes(kGpu, Size::kSmall, *step));
  }
  for (const Step* step : all_steps()) {
    if (step->work != Work::kLayer) continue;
    const Outcomes of_layer = layer_outcomes(kGpu, step->folder_name());
    expect_passed(of_layer);
    file["steps"][step->folder_name()] = digests_of(of_layer);
  }
  if (!HasFailure()) write_atomically(path, {file.dump(1), "\n"});
}

// A renamed header or constant must not quietly turn these cases into ordinary ones.
TEST(HardCases, PinTheStepsThatTheyAimAt) {
  const auto label = [](std::string_view name, std::string_view step) {
    return std::ranges::find(small_cases(), name, &HardCase::name)
        ->contender(find_step(step))
        .label();
  };
  EXPECT_EQ(label("b_scales_far_apart", "09"), "09_jit");
  EXPECT_EQ(label("b_scales_far_apart", "10"), "10_unaligned_blocks:kBlockN=112");
  EXPECT_EQ(label("b_scales_far_apart", "12"), "12_multicast:kBlockN=112");
  EXPECT_EQ(label("odd_tiles_under_multicast", "12"), "12_multicast:kClusterBlocks=2");
}

}  // namespace
}  // namespace stepgemm
