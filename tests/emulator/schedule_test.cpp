// A correct kernel raises no alarm, and gives the same bits, in whatever order its warps run.
#include <gtest/gtest.h>

#include "bench/check/verify.h"
#include "common/numerics/test_data.h"
#include "common/runtime/emulator_device.h"

namespace stepgemm {
namespace {

// Ragged, with more tiles than SMs, and more K blocks for each SM than any ring has stages.
constexpr Shape kShape = {.m = 250, .n = 392, .k = 656};
// Without tensor cores there is no ring, and each product takes far longer to emulate.
constexpr Shape kScalarShape = {.m = 130, .n = 24, .k = 80};
constexpr int kSms = 2;
constexpr int kSchedules = 20;

class Schedules : public testing::TestWithParam<const Step*> {};

TEST_P(Schedules, RaiseNoAlarmAndChangeNoBit) {
  const Step& step = *GetParam();
  const Shape shape = step.accumulation == Accumulation::kFp32 ? kScalarShape : kShape;
  const Operands operands = test_operands(shape, step.recipe, DataKind::kScaled);
  const auto output = [&](uint64_t schedule) {
    const auto device = open_emulator({.sm_count = kSms, .schedule = schedule});
    DeviceGemm buffers(*device, operands);
    device->launch(
        buffers.launch_of(Contender{&step, step.source()}.plan(*device, buffers.gemm().shape)));
    if (schedule == 0) {
      EXPECT_TRUE(check_output(*device, operands, buffers, step.accumulation).passed());
    }
    return buffers.download_output();
  };
  const std::vector<uint16_t> expected = output(0);
  for (int schedule = 1; schedule <= kSchedules; ++schedule) {
    SCOPED_TRACE(testing::Message() << "--schedule " << schedule);
    ASSERT_TRUE(output(schedule) == expected);
  }
}

INSTANTIATE_TEST_SUITE_P(EveryStep, Schedules, testing::ValuesIn(gemm_steps()),
                         [](const auto& step) { return step.param->folder_name(); });

}  // namespace
}  // namespace stepgemm
