// What DeviceGemm puts in and around D, so that a missing or stray write shows.
#include <gtest/gtest.h>

#include "bench/check/verify.h"
#include "common/runtime/emulator_device.h"
#include "tests/steps/hard_cases.h"

namespace stepgemm {
namespace {

class Output : public testing::Test {
 protected:
  static constexpr Shape kShape = {.m = 3, .n = 8, .k = 16};

  void write_zero(int64_t element) { device_->fill(buffers_.gemm().d + element, 0, 2); }
  CheckResult check() { return check_output(*device_, operands_, buffers_, Accumulation::kFp32); }

  std::unique_ptr<Device> device_ = open_emulator();
  Operands operands_ = scaled_data(kShape, Recipe::kPerTensor);
  DeviceGemm buffers_{*device_, operands_};
};

TEST_F(Output, StartsAllWrongWithItsGuardsIntact) {
  const CheckResult result = check();
  EXPECT_EQ(result.wrong_elements, kShape.m * kShape.n);
  EXPECT_FALSE(result.guards.before);
  EXPECT_FALSE(result.guards.after);
}

TEST_F(Output, ShowsAWriteJustBeforeIt) {
  write_zero(-1);
  EXPECT_TRUE(check().guards.before);
  EXPECT_FALSE(check().guards.after);
}

TEST_F(Output, ShowsAWriteJustAfterIt) {
  write_zero(kShape.m * kShape.n);
  EXPECT_FALSE(check().guards.before);
  EXPECT_TRUE(check().guards.after);
}

TEST_F(Output, KeepsNothingOfAnEarlierRun) {
  const Step& step = find_step("naive");
  write_zero(-1);
  EXPECT_TRUE(verify(*device_, {&step, step.source()}, operands_, buffers_).passed());
  buffers_.reset_output();
  EXPECT_EQ(check().wrong_elements, kShape.m * kShape.n);
}

}  // namespace
}  // namespace stepgemm
