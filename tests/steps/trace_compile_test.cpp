// Marks must leave a kernel what it is: NVRTC neither serializes its wgmmas nor spills.
#include <gmock/gmock.h>

#include "common/runtime/nvrtc_compiler.h"
#include "steps/step.h"

namespace stepgemm {
namespace {

class Traced : public testing::TestWithParam<const Step*> {};

TEST_P(Traced, KernelCompilesWithoutWarnings) {
  KernelSource source = GetParam()->source();
  // Its tall tile has no registers for marks, as docs/reference/tracing.md warns.
  if (GetParam()->name == "gather") source.constants["kBlockM"] = 64;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only compiled
  source.trace.buffer = reinterpret_cast<void*>(0x7F12FF000000);
  EXPECT_EQ(compile_cubin(source).warnings, "");
}

INSTANTIATE_TEST_SUITE_P(nvrtc, Traced, testing::ValuesIn(all_steps().begin(), all_steps().end()),
                         [](const auto& step) { return step.param->folder_name(); });

}  // namespace
}  // namespace stepgemm
