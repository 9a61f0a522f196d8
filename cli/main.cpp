// The stepgemm program: its commands, and how it ends.
#include <array>
#include <new>

#include "cli/commands.h"

namespace stepgemm {
namespace {

constexpr std::array kCommands = {
    Command{"ladder", "Check every step, time it on a GPU, and print the progression",
            ladder_command},
    Command{"list", "List the steps", list_command},
    Command{"run", "Run one step and check its result", run_command},
    Command{"trace", "Write a timeline of one block, for Perfetto", trace_command},
    Command{"bench", "Time steps beside cuBLASLt, on a Hopper GPU", bench_command},
    Command{"tune", "Time every configuration beside the selector's pick, on a Hopper GPU",
            tune_command},
    Command{"accuracy", "Measure what promotion and block scales buy", accuracy_command},
    Command{"reproduce", "Time the progression on a Hopper GPU, beside the published one",
            reproduce_command},
    Command{"host-cost", "Time the library's calls on the host, on a Hopper GPU",
            host_cost_command},
    Command{"diff", "Show what a step changes in the one that it builds on", diff_command},
    Command{"sass", "Show a step's machine code, or compare two cubins", sass_command},
    Command{"exercise", "List, start and check the exercises, and give hints", exercise_command},
    Command{"facts", "Print what the kernels' own functions answer, as JSON", facts_command},
    Command{"doctor", "Say what is installed, and what to do about each lack", doctor_command},
};

int fail(std::string_view message, int code) {
  fmt::print(stderr, "stepgemm: {}\n", message);
  return code;
}

}  // namespace
}  // namespace stepgemm

int main(int argc, char** argv) {
  using namespace stepgemm;
  try {
    const int code = run_command_line(kCommands, {argv, argv + argc});
    return std::fflush(stdout) == 0 ? code : fail("cannot write to stdout", kExitBadInput);
  } catch (const KernelFault& fault) {
    return fail(fmt::format("kernel fault: {}", fault.what()), kExitWrong);
  } catch (const std::bad_alloc&) {
    return fail("out of host memory: try a smaller shape", kExitBadInput);
  } catch (const std::exception& error) {
    return fail(error.what(), kExitBadInput);
  }
}
