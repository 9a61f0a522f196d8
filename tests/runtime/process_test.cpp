#include "common/process.h"

#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>

namespace stepgemm {
namespace {

TEST(Process, TellsAnExitCodeFromASignal) {
  const ProcessResult exited = run_process({"sh", "-c", "echo out; echo error >&2; exit 9"});
  EXPECT_EQ(std::tuple(exited.exit_code, exited.signal), std::tuple(9, 0));
  EXPECT_EQ(exited.output, "out\nerror\n");
  const ProcessResult killed = run_process({"sh", "-c", "kill -KILL $$"});
  EXPECT_EQ(std::tuple(killed.exit_code, killed.signal), std::tuple(0, SIGKILL));
  EXPECT_FALSE(exited.succeeded() || killed.succeeded());
}

TEST(Process, ThatIsMissingDoesNotStart) {
  const ProcessResult result = run_process({"/no/such/program"});
  EXPECT_FALSE(result.started || result.succeeded());
}

TEST(Process, AddsAndReplacesVariables) {
  const ProcessResult result = run_process({"printenv", "HOME", "ADDED", "PATH"},
                                           {.environment = {{"HOME", "a=b"}, {"ADDED", "c"}}});
  EXPECT_EQ(result.output, std::string("a=b\nc\n") + std::getenv("PATH") + '\n');
}

TEST(Process, CanWriteToItsParentsStreams) {
  testing::internal::CaptureStdout();
  const ProcessResult result = run_process({"echo", "text"}, {.inherits_output = true});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "text\n");
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.output, "");
}

}  // namespace
}  // namespace stepgemm
