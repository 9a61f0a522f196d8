// `stepgemm emulate`: runs any CUDA program, with its kernels on the emulator.
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cli/commands.h"
#include "cli/emulate/session.h"
#include "cli/options.h"
#include "common/runtime/files.h"

namespace stepgemm {
namespace {

// The program gets a process of its own, so that it can end in any way. An error comes back
// through a file, whose first letter tells its kind.
bool run_apart(const CompiledProgram& program, const std::vector<std::string>& arguments,
               const emulator::Options& options) {
  const std::unique_ptr<FILE, int (*)(FILE*)> report(
      fdopen(memfd_create("report", MFD_CLOEXEC), "w+"), std::fclose);
  std::fflush(nullptr);
  const pid_t child = report ? fork() : -1;
  if (child < 0)
    throw InputError(fmt::format("cannot start the program: {}", std::strerror(errno)));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_session(program, arguments, options, [&](const std::exception& error) {
      fmt::print(report.get(), "{}{}",
                 dynamic_cast<const KernelFault*>(&error) != nullptr ? 'F' : 'E', error.what());
      std::fflush(report.get());
    });
  }
  int status = 0;
  waitpid(child, &status, 0);
  const std::string error =
      try_read_file(fmt::format("/proc/self/fd/{}", fileno(report.get()))).value_or("");
  if (error.starts_with('F')) throw KernelFault(error.substr(1));
  if (!error.empty()) throw InputError(error.substr(1));
  if (status == 0) return true;
  fmt::print(stderr, "stepgemm: no kernel broke a rule, but the program {}\n",
             WIFSIGNALED(status)
                 ? fmt::format("was ended by a signal: {}", strsignal(WTERMSIG(status)))
                 : fmt::format("ended with {}", WEXITSTATUS(status)));
  return false;
}

}  // namespace

bool emulate_command(CommandLine& line) {
  constexpr int kUsualPatience = 10;
  std::string source;
  std::vector<std::string> definitions;
  std::vector<std::string> folders;
  std::vector<std::string> nvcc_options;
  emulator::Options options = {.patience_seconds = kUsualPatience};
  line.text("PROGRAM.cu", "", source,
            "A CUDA program with its own main(). Its arguments follow, after --");
  line.require("PROGRAM.cu");
  line.texts("-D", "NAME=VALUE", definitions, "Define a macro");
  line.texts("-I", "FOLDER", folders, "Look for headers there too");
  line.texts("--nvcc", "OPTION", nvcc_options,
             "Give nvcc another option, as in --nvcc=--use_fast_math");
  line.number<uint64_t>("--schedule", options.schedule, 0, UINT64_MAX,
                        "A seed for another order of blocks, warps and completions");
  line.number("--sms", options.sm_count, 1, kMaxSms, "How many SMs the card has (default: 132)");
  line.number(
      "--patience", options.patience_seconds, 1, INT32_MAX,
      "Call a loop endless after about so many seconds' work without progress (default: 10)");
  std::vector<std::string> words = line.parse_until_dashes();
  words.insert(words.begin(), source);

  for (const std::string& definition : definitions) nvcc_options.push_back("-D" + definition);
  for (const std::string& folder : folders)
    nvcc_options.push_back("-I" + std::filesystem::absolute(folder).string());
  return run_apart(compile_program(source, nvcc_options), words, options);
}

}  // namespace stepgemm
