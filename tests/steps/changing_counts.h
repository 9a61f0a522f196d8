// One launch of step 15, planned for some counts and then given others.
#pragma once

#include <gtest/gtest.h>

#include <climits>
#include <functional>

#include "bench/check/verify.h"
#include "common/numerics/test_data.h"

namespace stepgemm {

struct ChangingCounts {
  explicit ChangingCounts(Device& on) : device(on) {}

  Device& device;
  const Step& step = find_step("15");
  // Normal data has no NaN in its padding, so any row may become a valid one.
  Operands operands = test_operands(step.arrange({200, 264, 400, {150, 130, 170, 140}}),
                                    step.recipe, DataKind::kNormal);
  DeviceGemm buffers{device, operands};
  Launch launch = buffers.launch_of(parse_contender("15").plan(device, operands.shape));

  void expect_right_after(const std::function<void()>& replay) {
    const std::vector<std::vector<int32_t>> all_counts = {{150, 130, 170, 140},
                                                          {0, 200, 1, 17},
                                                          {0, 0, 0, 0},
                                                          {200, 200, 200, 200},
                                                          {INT_MIN, 5, INT_MAX, -1}};
    for (const std::vector<int32_t>& counts : all_counts) {
      operands.shape.groups = counts;
      buffers.set_counts(counts);
      buffers.reset_output();
      replay();
      device.synchronize();
      const CheckResult check = check_output(device, operands, buffers, step.accumulation);
      EXPECT_TRUE(check.passed()) << testing::PrintToString(counts) << "\n"
                                  << describe_failure(check);
    }
  }
};

}  // namespace stepgemm
