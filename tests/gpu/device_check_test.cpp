// The check as a kernel fails each planted fault, on the emulator and on a card.
#include <gmock/gmock.h>

#include <cmath>

#include "bench/check/device_check.h"
#include "bench/check/verify.h"
#include "cli/device_choice.h"
#include "common/numerics/test_data.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

using testing::ElementsAre;

// Ragged on every side, with two by three squares of kCheckTile.
constexpr Shape kShape = {.m = 70, .n = 136, .k = 144};
constexpr uint16_t kBf16Nan = 0xFFFF;
constexpr uint16_t kBf16Sign = 0x8000;

class DeviceCheck : public testing::TestWithParam<std::tuple<DeviceKind, std::string>> {
 protected:
  void SetUp() override {
    const DeviceKind kind = std::get<DeviceKind>(GetParam());
    if (kind == DeviceKind::kGpu && why_no_gpu()) GTEST_SKIP() << *why_no_gpu();
    device_ = open_device({.kind = kind});
    multiply();
  }

  void multiply() {
    buffers_.emplace(*device_, operands_);
    device_->launch(buffers_->launch_of(
        Contender{&step_, step_.source()}.plan(*device_, buffers_->gemm().shape)));
    device_->synchronize();
    d_ = buffers_->download_output();
  }

  uint16_t& at(int64_t row, int64_t column) { return d_[row * kShape.n + column]; }

  // Also holds the verdict against that of the CPU's check.
  CheckResult check() {
    device_->upload(buffers_->gemm().d, d_.data(), d_.size() * sizeof(uint16_t));
    CheckResult result = check_on_device(*device_, buffers_->gemm(), step_.recipe,
                                         step_.accumulation, 1, operands_.activation);
    const CheckResult of_cpu = check_on_cpu(operands_, step_.accumulation, d_);
    EXPECT_EQ(result.wrong_elements, of_cpu.wrong_elements);
    EXPECT_THAT(result.relative_error,
                testing::NanSensitiveDoubleNear(of_cpu.relative_error, 1e-9));
    return result;
  }

  const Step& step_ = find_step(std::get<std::string>(GetParam()));
  // With no negative product, no element is so small that its sign would not matter.
  Operands operands_ = test_operands(kShape, step_.recipe, DataKind::kPositive);
  std::unique_ptr<Device> device_;
  std::optional<DeviceGemm> buffers_;
  std::vector<uint16_t> d_;
};

TEST_P(DeviceCheck, PassesACorrectResult) { EXPECT_TRUE(check().passed()); }

TEST_P(DeviceCheck, FailsAWrongElement) {
  at(kShape.m - 1, kShape.n - 1) ^= kBf16Sign;
  const CheckResult result = check();
  ASSERT_EQ(result.wrong_elements, 1);
  EXPECT_EQ(result.first_wrong->row, kShape.m - 1);
  EXPECT_EQ(result.first_wrong->column, kShape.n - 1);
  EXPECT_THAT(result.wrong_tiles, ElementsAre(0, 0, 0, 0, 0, 1));
}

TEST_P(DeviceCheck, FailsANan) {
  at(0, 0) = kBf16Nan;
  const CheckResult result = check();
  EXPECT_EQ(result.wrong_elements, 1);
  EXPECT_TRUE(std::isnan(result.relative_error));
}

TEST_P(DeviceCheck, FailsAnUnwrittenTile) {
  for (const uint16_t stale : {kBf16Nan, uint16_t{0}}) {
    for (int64_t row = 0; row < kCheckTile; ++row) {
      std::fill_n(&at(row, kCheckTile), kCheckTile, stale);
    }
    const CheckResult result = check();
    EXPECT_EQ(result.wrong_elements, kCheckTile * kCheckTile);
    EXPECT_THAT(result.wrong_tiles, ElementsAre(0, 1, 0, 0, 0, 0));
  }
}

TEST_P(DeviceCheck, FailsAReluThatOnlyOneSideHas) {
  operands_ = test_operands(kShape, step_.recipe, DataKind::kNormal);
  multiply();
  operands_.activation = Activation::kRelu;
  EXPECT_GT(check().wrong_elements, std::ssize(d_) / 3);
  std::ranges::replace_if(d_, [](uint16_t bits) { return (bits & kBf16Sign) != 0; }, 0);
  EXPECT_TRUE(check().passed());
  operands_.activation = Activation::kNone;
  EXPECT_GT(check().wrong_elements, std::ssize(d_) / 3);
}

auto each_recipe_on(DeviceKind kind) {
  return testing::Combine(testing::Values(kind), testing::Values("naive", "promotion", "bf16"));
}

std::string step_name(const testing::TestParamInfo<DeviceCheck::ParamType>& info) {
  return std::get<std::string>(info.param);
}

INSTANTIATE_TEST_SUITE_P(cpu, DeviceCheck, each_recipe_on(DeviceKind::kEmulator), step_name);
INSTANTIATE_TEST_SUITE_P(gpu, DeviceCheck, each_recipe_on(DeviceKind::kGpu), step_name);

}  // namespace
}  // namespace stepgemm
