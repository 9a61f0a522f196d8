// `stepgemm sass`: shows, compares or writes machine code. It needs no card.
#include <fmt/format.h>

#include <cstdlib>

#include "bench/check/task.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "common/errors.h"
#include "common/files/mapped_file.h"
#include "common/files/output_file.h"
#include "common/process.h"
#include "common/runtime/cache.h"
#include "common/runtime/cubin_patch.h"
#include "common/runtime/files.h"
#include "common/runtime/planning_device.h"
#include "common/runtime/source.h"
#include "common/text.h"
#include "sass_tools/report.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

struct SassOptions {
  // One or two, each STEP, STEP:NAME=VALUE,..., auto, or FILE.cubin.
  std::vector<std::string> subjects;
  // As for `run`, and for each subject.
  std::vector<std::string> constants;
  fs::path kernel;
  std::optional<Shape> shape;
  int sms = 132;  // an H100 SXM's
  bool whole = false;
  fs::path out;
};

struct Subject {
  std::string title;
  std::string cubin;
  fs::path input;
};

Subject read_cubin(const fs::path& file, const SassOptions& options) {
  KernelSource source;
  for (const std::string& text : options.constants) pin_constants(text, source.constants);
  if (!options.kernel.empty() ||
      source.constants.size() > source.constants.count(kPatternConstant)) {
    throw InputError(fmt::format("{} is compiled already: only {} can be set, and no --kernel",
                                 file.string(), kPatternConstant));
  }
  const std::string cubin(MappedFile(file).bytes());
  try {
    if (sass::Cubin(cubin).functions().empty()) throw sass::Error("the cubin has no code");
    return {file.string(), patch_cubin(cubin, pattern_of(source)), file};
  } catch (const sass::Error& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

Subject compile_step(const std::string& step, const SassOptions& options) {
  const Contender chosen = choose_contender({step, options.constants, options.kernel});
  const Shape shape = options.shape.value_or(usual_shape(*chosen.step, true));
  const Contender contender = chosen.for_shape(shape, options.sms);
  PlanningDevice device(options.sms);
  const Task task = tasks_of(contender, {contender.arrange(shape)}).front();
  const Plan plan = task.plan(device);
  const Cubin& cubin = planned_cubin(plan);
  if (!cubin.warnings.empty()) fmt::print(stderr, "{}\n", cubin.warnings);
  std::string title = task.name.empty() ? contender.label() + " for " + to_string(shape)
                                        : contender.step->folder_name() + ' ' + task.name;
  title += fmt::format(" on {} SMs", options.sms);
  for (const auto& [name, value] : cubin.exports) {
    if (name.starts_with('k')) title += fmt::format(", {}={}", name, value);
  }
  return {title, cubin.bytes, plan.source.file};
}

std::string run_nvdisasm(const Subject& subject, const std::string& option) {
  const char* const given = std::getenv("STEPGEMM_NVDISASM");
  const std::string program = given != nullptr && *given != '\0' ? given : "nvdisasm";
  const fs::path file = cached_file(
      subject.cubin, ".cubin", [&](const fs::path& path) { try_write_file(path, subject.cubin); });
  const auto result = run_process({program, "--print-code", option, file});
  if (!result.started) {
    throw InputError(fmt::format(
        "cannot run {}: use ./run.sh sass, which fetches it, or set STEPGEMM_NVDISASM", program));
  }
  if (!result.succeeded()) {
    throw InputError(
        fmt::format("nvdisasm cannot read {}: {}", subject.title, trim(result.output)));
  }
  return result.output;
}

std::vector<sass::Listing> disassemble(const Subject& subject) {
  const std::string with_cuda = run_nvdisasm(subject, "--print-line-info-inline");
  const std::string with_ptx = run_nvdisasm(subject, "--print-line-info-ptx");
  const sass::Cubin cubin(subject.cubin);
  std::vector<sass::Listing> listings;
  for (const sass::Function& function : cubin.functions()) {
    listings.push_back(sass::read_listing(function, with_cuda, with_ptx));
  }
  return listings;
}

std::string section(std::string_view title, const std::string& text) {
  return text.empty() ? "" : fmt::format("\n== {}\n{}", title, text);
}

std::string show(const Subject& subject, bool whole) {
  std::string text = subject.title + '\n';
  for (const sass::Listing& listing : disassemble(subject)) {
    const bool all = whole || listing.main_loop().empty();
    const std::span<const sass::Line> lines = all ? listing.lines : listing.main_loop();
    const std::string part = all ? "the whole function" : "the main loop";
    const std::string cuda = try_read_file(listing.cuda_file).value_or("");
    text += section(listing.function.name, sass::summary({&listing, 1}));
    if (!cuda.empty()) {
      text += section(fmt::format("CUDA of {}, in {}", part, listing.cuda_file),
                      sass::source_lines(lines, &sass::Line::cuda_line, split(cuda, '\n')));
    }
    text += section("PTX of " + part, sass::source_lines(lines, &sass::Line::ptx_line,
                                                         sass::Cubin(subject.cubin).ptx_lines()));
    text += section("SASS of " + part, sass::annotate(lines));
  }
  return text;
}

std::string compare(const Subject& first, const Subject& second, bool whole) {
  const std::vector<sass::Listing> firsts = disassemble(first);
  const std::vector<sass::Listing> seconds = disassemble(second);
  if (firsts.size() != seconds.size()) {
    throw InputError(fmt::format("functions are compared in pairs, but {} has {} and {} has {}",
                                 first.title, firsts.size(), second.title, seconds.size()));
  }
  std::string text = fmt::format("- {}\n+ {}\n", first.title, second.title);
  for (size_t i = 0; i < firsts.size(); ++i) {
    const sass::Listing& a = firsts[i];
    const sass::Listing& b = seconds[i];
    text += section(fmt::format("{} and {}", a.function.name, b.function.name),
                    sass::summary(std::array{a, b}));
    text += whole || a.main_loop().empty() || b.main_loop().empty()
                ? section("The whole functions", sass::compare(a.lines, b.lines))
                : section("The main loops", sass::compare(a.main_loop(), b.main_loop()));
  }
  return text;
}

}  // namespace

bool sass_command(CommandLine& line) {
  SassOptions options;
  line.texts("STEP", "", options.subjects, "A step or FILE.cubin. Two are compared");
  line.require("STEP");
  add_shape(line, options.shape, "Compile for this shape (default: 4096x4096x4096)");
  line.number("--sms", options.sms, 1, kMaxSms, "And for so many SMs (default: 132)");
  line.text("--kernel", "FILE", options.kernel, "In place of the step's kernel.cu");
  line.texts("--set", "NAME=VALUE", options.constants,
             "Pin a constant, such as kPattern; may be repeated");
  line.flag("--whole", options.whole, "Take the whole kernel, not only its main loop");
  line.text("--out", "FILE", options.out, "Write the cubin, and show nothing");
  line.parse();

  if (options.subjects.size() > 2) throw InputError("at most 2 steps or files can be compared");
  if (!options.out.empty() && options.subjects.size() != 1) {
    throw InputError("--out writes one cubin: name one step or file");
  }
  std::vector<Subject> subjects;
  for (const std::string& name : options.subjects) {
    // No step has a dot or a slash in its name.
    const bool is_file = name.find_first_of("./") < name.find(':');
    subjects.push_back(is_file ? read_cubin(name, options) : compile_step(name, options));
  }
  const Subject& first = subjects.front();
  if (options.out.empty()) {
    fmt::print("{}", subjects.size() == 1 ? show(first, options.whole)
                                          : compare(first, subjects.back(), options.whole));
    return true;
  }
  require_writable(options.out, std::array{first.input});
  write_atomically(options.out, {first.cubin});
  fmt::print("Wrote {}: {}\n", options.out.string(), first.title);
  return true;
}

}  // namespace stepgemm
