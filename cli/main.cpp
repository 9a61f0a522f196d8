// The stepgemm program: its commands, and how it ends.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <new>

#include "cli/commands.h"

namespace stepgemm {
namespace {

constexpr std::array kCommands = {
    Command{"ladder", "Check every step, time it on a GPU, and print the progression",
            ladder_command},
    Command{"list", "List the steps", list_command},
    Command{"run", "Run one step and check its result", run_command},
    Command{"emulate", "Run any CUDA program on the emulator, and explain its mistakes",
            emulate_command},
    Command{"export", "Write a step as one CUDA file, with its launch, a check and a timer",
            export_command},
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

// Nobody is reading any more, so the rest of the work is not worth doing.
void end_on_closed_pipe(int /*signal*/) {
  constexpr std::string_view kMessage = "stepgemm: cannot write: the pipe is closed\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kExitBadInput);
}

void make_failed_writes_errors() {
  std::signal(SIGPIPE, end_on_closed_pipe);
  // The write then fails. Unlike SIG_IGN, a handler is not passed on to the compiler.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
  // The next file would take a closed stream's number, and get its text. This one takes no writes.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// fmt::print would throw if stderr is what failed.
ExitCode fail(ExitCode code, const char* kind, const char* message = "") {
  std::fprintf(stderr, "stepgemm: %s%s\n", kind, message);
  return code;
}

ExitCode run(std::span<const char* const> words) {
  try {
    return run_command_line(kCommands, words);
  } catch (const KernelFault& fault) {
    return fail(kExitWrong, "kernel fault: ", fault.what());
  } catch (const std::bad_alloc&) {
    return fail(kExitBadInput, "out of host memory: try a smaller shape");
  } catch (const std::exception& error) {
    return fail(kExitBadInput, error.what());
  }
}

}  // namespace
}  // namespace stepgemm

int main(int argc, char** argv) {
  using namespace stepgemm;
  make_failed_writes_errors();
  std::signal(SIGCHLD, SIG_DFL);  // If the parent ignored it, no child would leave its status.
  const ExitCode code = run({argv, argv + argc});
  // A stream remembers that a write has failed, whoever made it.
  std::fflush(stdout);
  if (std::ferror(stdout) != 0) return fail(kExitBadInput, "cannot write to standard output");
  return std::ferror(stderr) != 0 ? kExitBadInput : code;
}
