// Step 15 in a CUDA graph.
#include "bench/burst.h"
#include "common/runtime/gpu_device.h"
#include "tests/steps/changing_counts.h"

namespace stepgemm {
namespace {

TEST(Graph, stays_right_on_gpu_when_the_counts_change) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  const auto gpu = open_gpu();
  ChangingCounts counts(*gpu);
  int launches = 0;
  const auto enqueue = [&](int /*copy*/) {
    ++launches;
    gpu->launch(counts.launch);
  };
  const Burst graph(*gpu, "step 15", enqueue, 1);
  const int captured = launches;
  counts.expect_right_after([&] { graph.run(); });
  EXPECT_EQ(launches, captured) << "a replay must not go through the host's launch";
}

}  // namespace
}  // namespace stepgemm
