#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "bench/check/capacity.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/options.h"
#include "cli/outcome.h"
#include "common/files/output_file.h"
#include "common/numerics/digest.h"

namespace stepgemm {
namespace {

// An empty string or path is an option that was not given.
struct RunOptions {
  KernelChoice kernel;
  DeviceChoice device;

  // The operands are either generated for one or more shapes, or read from two files.
  std::optional<Shape> shape;
  Inputs inputs = {};
  std::filesystem::path shapes_file;
  std::string a;
  std::string b;
  GroupOptions groups;

  std::filesystem::path out;
  bool counters = false;
  bool json = false;
};

RunOptions parse_options(CommandLine& line) {
  RunOptions options;
  add_kernel_options(line, options.kernel);
  add_shape(line, options.shape, "Default: " + to_string(kSmallShape));
  line.text("--shapes", "FILE", options.shapes_file, "A CSV file with the columns m, n and k");
  line.choice("--data", options.inputs.data,
              {{"normal", DataKind::kNormal},
               {"scaled", DataKind::kScaled},
               {"outliers", DataKind::kOutliers},
               {"positive", DataKind::kPositive}},
              "The kind of test data (default: scaled)");
  add_seed(line, options.inputs.seed);
  add_groups(line, options.groups);
  line.text("--a", "FILE:TENSOR", options.a,
            "A [M, K], from a safetensors file or a model's folder");
  line.text("--b", "FILE:TENSOR", options.b,
            "B [N, K], from a safetensors file or a model's folder");
  line.choice("--activation", options.inputs.activation,
              {{"none", Activation::kNone}, {"relu", Activation::kRelu}},
              "What the check expects your kernel to apply to the product (default: none)");
  line.text("--out", "FILE", options.out, "Write the result as safetensors");
  add_device_options(line, options.device);
  line.flag("--counters", options.counters,
            "Run on the emulator, and count bytes, bank conflicts, wgmmas and tiles");
  line.flag("--json", options.json, "Print one JSON object, and everything else on stderr");
  line.needs("--a", "--b");
  line.needs("--b", "--a");
  line.excludes("--a",
                {"--shape", "--shapes", "--data", "--seed", "--groups", "--alignment", "--layout"});
  line.excludes("--shapes", {"--shape", "--out"});
  line.parse();
  return options;
}

// While it lives, stdout leads to stderr. That keeps a kernel's printf out of the JSON.
class StdoutToStderr {
 public:
  StdoutToStderr() { dup2(STDERR_FILENO, STDOUT_FILENO); }
  StdoutToStderr(const StdoutToStderr&) = delete;
  StdoutToStderr& operator=(const StdoutToStderr&) = delete;
  ~StdoutToStderr() {
    std::fflush(stdout);
    dup2(original_, STDOUT_FILENO);
    close(original_);
  }

 private:
  int original_ = dup(STDOUT_FILENO);
};

// One for each shape.
std::vector<Inputs> read_inputs(const RunOptions& options, const Contender& contender) {
  Inputs inputs = options.inputs;
  inputs.shape = options.shape.value_or(usual_shape(*contender.step, false, options.groups));
  if (!options.a.empty()) {
    inputs.a.emplace(options.a);
    inputs.b.emplace(options.b);
    inputs.shape = product_shape(inputs.a->matrix(), inputs.b->matrix());
  }
  std::vector<Inputs> all;
  for (const Shape& shape :
       options.shapes_file.empty() ? std::vector{inputs.shape} : read_shapes(options.shapes_file)) {
    all.emplace_back(inputs).shape = contender.arrange(options.groups.apply(shape));
    tasks_of(contender, all.back());  // throws now what would otherwise end the run halfway
  }
  return all;
}

// A small shape gets a small tile, in which some bugs do no harm. The learner should know.
void note_selection(const Device& device, const Contender& contender, const Shape& shape) {
  const Selector selector = contender.step->selector;
  if (selector == nullptr) return;
  const Constants& pinned = contender.source.constants;
  std::string chosen;
  const Gemm gemm = {shape, contender.step->recipe, device.sm_count()};
  for (const auto& [name, value] : select_config(selector, gemm, contender.source).constants()) {
    if (!pinned.contains(name))
      chosen += fmt::format("{}{}={}", chosen.empty() ? "" : ",", name, value);
  }
  if (!chosen.empty()) fmt::print(stderr, "note: the selector chose {}\n", chosen);
}

void report(const Device& device, const Contender& contender, const Outcome& outcome) {
  std::string verdict = outcome.passed() ? "passed" : "FAILED";
  if (outcome.check && !outcome.check->difference) {
    verdict += fmt::format(", relative error {:.3g}", outcome.check->relative_error);
  } else if (outcome.passed()) {
    verdict += ", bit for bit";
  }
  const std::string title = outcome.task.empty()
                                ? contender.label() + ' ' + brief(outcome.shape)
                                : contender.step->folder_name() + ' ' + outcome.task;
  fmt::print("{} on {}: {}\n", title, device.name(), verdict);
  if (outcome.counters) fmt::print("{}", describe_counters(*outcome.counters));
  std::fflush(stdout);
  fmt::print(stderr, "{}", outcome.failure());
}

std::vector<Outcome> run_shape(Device& device, const Contender& contender, const Inputs& inputs,
                               const RunOptions& options) {
  std::vector<Outcome> outcomes;
  std::vector<OutputMatrix> outputs;
  const Attempt attempt = {.is_counted = options.counters,
                           .outputs = options.json || !options.out.empty() ? &outputs : nullptr};
  for (const Task& task : tasks_of(contender, inputs)) {
    const size_t earlier_outputs = outputs.size();
    Outcome& outcome = outcomes.emplace_back(outcome_of(device, task, inputs.shape, attempt));
    if (contender.automatic) outcome.selected = contender.step;
    if (outputs.size() > earlier_outputs) outcome.digest = digest<char>(outputs.back().bytes);
    if (options.counters && outcome.check && task.plan) {
      outcome.counters = total_counters(*options.device.counters, *task.plan(device).kernel,
                                        inputs.shape, device.sm_count());
    }
    if (options.shapes_file.empty()) note_selection(device, contender, inputs.shape);
    report(device, contender, outcome);
    if (ends_the_run(device, outcome)) break;
  }
  if (options.out.empty()) return outcomes;
  if (!std::ranges::all_of(outcomes, &Outcome::passed)) {
    fmt::print("Did not write {}\n", options.out.string());
    return outcomes;
  }
  write_tensors(options.out, outputs);
  std::vector<std::string> names;
  for (const OutputMatrix& output : outputs) names.push_back(output.name);
  fmt::print("Wrote the tensor{} {} to {}\n", names.size() > 1 ? "s" : "", fmt::join(names, ", "),
             options.out.string());
  return outcomes;
}

}  // namespace

bool run_command(CommandLine& line) {
  RunOptions options = parse_options(line);
  emulator::Counters counters;
  if (options.counters) options.device.counters = &counters;
  const Contender contender = choose_contender(options.kernel);
  const std::vector<Inputs> all_inputs = read_inputs(options, contender);
  std::vector files = {contender.source.file};
  for (const auto* tensor : {&all_inputs.front().a, &all_inputs.front().b}) {
    if (*tensor) std::ranges::copy((*tensor)->files(), std::back_inserter(files));
  }
  if (!options.out.empty()) require_writable(options.out, files);

  const std::unique_ptr<Device> device = open_device(options.device);
  for (const Inputs& inputs : all_inputs) require_capacity(*device, inputs.shape, *contender.step);

  std::optional<StdoutToStderr> diversion;
  if (options.json) diversion.emplace();
  std::vector<std::vector<Outcome>> shapes;
  bool passed = true;
  for (const Inputs& inputs : all_inputs) {
    const Contender chosen = contender.for_shape(inputs.shape, device->sm_count());
    shapes.push_back(run_shape(*device, chosen, inputs, options));
    passed = passed && std::ranges::all_of(shapes.back(), &Outcome::passed);
    if (ends_the_run(*device, shapes.back().back())) break;
  }
  diversion.reset();
  if (options.json) {
    fmt::print("{}\n", run_json(contender, *device, shapes, !options.shapes_file.empty()));
  }
  return passed;
}

}  // namespace stepgemm
