#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "cli/commands.h"
#include "cli/options.h"
#include "common/errors.h"
#include "common/files/mapped_file.h"
#include "common/process.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"
#include "common/text.h"
#include "steps/step.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

// What diff compares a new file with.
constexpr std::string_view kNoFile = "/dev/null";

std::string label(const fs::path& file) {
  return file == kNoFile ? file.string() : fs::proximate(file, source_root()).string();
}

void print_diff(const fs::path& before, const fs::path& after) {
  require_readable(before);
  require_readable(after);
  std::vector<std::string> words = {"diff",    "-u",         "--label",       label(before),
                                    "--label", label(after), before.string(), after.string()};
  if (isatty(STDOUT_FILENO) != 0) words.emplace_back("--color=always");
  const ProcessResult result = run_process(words);
  if (!result.started) throw InputError("cannot run `diff`: install the package diffutils");
  // Its exit code is not 0 if the files differ, so only its words tell of trouble.
  if (result.output.starts_with("diff: ")) throw InputError(result.output);
  fmt::print("{}", result.output);
}

// The files that hold a step's idea for later steps to reuse. Every step has a launch.
std::set<fs::path> idea_files(const fs::path& folder) {
  const std::set<fs::path> extensions = {".cuh", ".h", ".cpp"};
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (extensions.contains(file.extension()) && file.stem() != "launch") files.insert(file);
  }
  return files;
}

}  // namespace

bool diff_command(CommandLine& line) {
  std::string step;
  line.text("STEP", "", step, kStepHelp);
  line.require("STEP");
  line.parse();
  const Step& chosen = find_step(step);
  const Step* const base = chosen.base();
  const fs::path folder = source_root() / "steps" / chosen.folder_name();
  if (!chosen.written_anew.empty()) {
    fmt::print(stderr, "{} keeps few lines of {}'s kernel, so its own is shown whole.\n",
               chosen.folder_name(), base != nullptr ? base->folder_name() : "any earlier step");
    for (const std::string_view name : split(chosen.written_anew, ' ')) {
      print_diff(kNoFile, folder / name);
    }
    return true;
  }
  if (base == nullptr) {
    fmt::print(stderr, "{} is the first step, so all of it is new.\n", chosen.folder_name());
    print_diff(kNoFile, chosen.source().file);
  } else if (chosen.patch.empty()) {
    print_diff(base->source().file, chosen.source().file);
  } else {
    fmt::print(stderr, "{} has the kernel of {}, and patches its machine code.\n",
               chosen.folder_name(), base->folder_name());
    print_diff(kNoFile, source_root() / chosen.patch);
  }
  // A header that the kernel does not include serves an exercise, or earlier copies of the kernel.
  const std::string kernel = try_read_file(chosen.source().file).value_or("");
  for (const fs::path& file : idea_files(folder)) {
    const bool is_included = kernel.find(file.filename().string() + '"') != std::string::npos;
    if (is_included || file.extension() != ".cuh") print_diff(kNoFile, file);
  }
  return true;
}

}  // namespace stepgemm
