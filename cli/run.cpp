#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "bench/check/capacity.h"
#include "bench/check/verify.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/options.h"
#include "cli/outcome.h"
#include "cli/quantize.h"
#include "common/errors.h"
#include "common/files/output_file.h"
#include "common/files/tensor_input.h"
#include "common/numerics/digest.h"
#include "common/numerics/test_data.h"

namespace stepgemm {
namespace {

// An empty string or path is an option that was not given.
struct RunOptions {
  KernelChoice kernel;
  DeviceChoice device;

  // The operands are either generated for one or more shapes, or read from two files.
  Shape shape = kSmallShape;
  std::filesystem::path shapes_file;
  DataKind data = DataKind::kScaled;
  uint64_t seed = 0;
  std::string a;
  std::string b;
  GroupOptions groups;
  Activation activation = Activation::kNone;

  std::filesystem::path out;
  bool counters = false;
  bool json = false;
};

RunOptions parse_options(CommandLine& line) {
  RunOptions options;
  add_kernel_options(line, options.kernel);
  add_shape(line, options.shape, "Default: " + to_string(kSmallShape));
  line.text("--shapes", "FILE", options.shapes_file, "A CSV file with the columns m, n and k");
  line.choice("--data", options.data,
              {{"normal", DataKind::kNormal},
               {"scaled", DataKind::kScaled},
               {"outliers", DataKind::kOutliers},
               {"positive", DataKind::kPositive}},
              "The kind of test data (default: scaled)");
  add_seed(line, options.seed);
  add_groups(line, options.groups);
  line.text("--a", "FILE:TENSOR", options.a,
            "A [M, K], from a safetensors file or a model's folder");
  line.text("--b", "FILE:TENSOR", options.b,
            "B [N, K], from a safetensors file or a model's folder");
  line.choice("--activation", options.activation,
              {{"none", Activation::kNone}, {"relu", Activation::kRelu}},
              "What the check expects your kernel to apply to the product (default: none)");
  line.text("--out", "FILE", options.out, "Write the tensor d as safetensors");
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

// Its operands are made only once every shape is known to fit.
struct Problem {
  Shape shape;
  std::function<Operands()> operands;
};

struct Inputs {
  std::vector<Problem> problems;
  std::vector<std::filesystem::path> files;
};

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

Inputs tensor_inputs(const RunOptions& options, Recipe recipe) {
  const TensorInput a(options.a);
  const TensorInput b(options.b);
  const Shape shape = product_shape(a.matrix(), b.matrix());
  const auto load = [=] {
    return make_operands(shape, recipe, a.load(recipe, Side::kA), b.load(recipe, Side::kB));
  };
  Inputs inputs = {.problems = {{shape, load}}, .files = {a.files().begin(), a.files().end()}};
  inputs.files.insert(inputs.files.end(), b.files().begin(), b.files().end());
  return inputs;
}

Inputs generated_inputs(const RunOptions& options, const Contender& contender) {
  const Recipe recipe = contender.step->recipe;
  const std::vector<Shape> shapes =
      options.shapes_file.empty() ? std::vector{options.shape} : read_shapes(options.shapes_file);
  Inputs inputs;
  for (const Shape& given : shapes) {
    const Shape shape = contender.arrange(options.groups.apply(given));
    const auto generate = [shape, recipe, data = options.data, seed = options.seed] {
      return test_operands(shape, recipe, data, seed);
    };
    inputs.problems.push_back({shape, generate});
  }
  return inputs;
}

Outcome run_problem(Device& device, const Contender& contender, const Problem& problem,
                    const RunOptions& options) {
  Operands operands = problem.operands();
  operands.activation = options.activation;
  Outcome outcome{.shape = problem.shape};
  if (contender.automatic) outcome.selected = contender.step;
  std::vector<uint16_t> d;
  try {
    DeviceGemm buffers(device, operands);
    const CheckResult check = verify(device, contender, operands, buffers);
    if (options.json || !options.out.empty()) d = buffers.download_output();
    outcome.check = check;
    if (const emulator::Counters* counters = options.device.counters) {
      const Plan plan = contender.plan(device, operands.shape);
      outcome.counters = total_counters(*counters, *plan.kernel, problem.shape, device.sm_count());
    }
  } catch (const KernelFault& fault) {
    outcome.fault = fault.what();
  }
  if (options.json) outcome.digest = digest<uint16_t>(d);
  if (outcome.passed() && !options.out.empty()) {
    write_tensor(options.out, "d", adds_to_d(operands.recipe) ? "F32" : "BF16",
                 stored_rows(problem.shape), problem.shape.n, d);
  }
  return outcome;
}

// A small shape gets a small tile, in which some bugs do no harm. The learner should know.
void note_selection(const Device& device, const Contender& contender, const Shape& shape) {
  const Selector selector = contender.step->selector;
  if (selector == nullptr) return;
  const Constants& pinned = contender.source.constants;
  std::string chosen;
  const Gemm gemm = {shape, contender.step->recipe, device.sm_count()};
  for (const auto& [name, value] : select_config(selector, gemm, pinned).constants()) {
    if (!pinned.contains(name))
      chosen += fmt::format("{}{}={}", chosen.empty() ? "" : ",", name, value);
  }
  if (!chosen.empty()) fmt::print(stderr, "note: the selector chose {}\n", chosen);
}

void report(const Device& device, const Contender& contender, const Outcome& outcome,
            const RunOptions& options) {
  const std::string error =
      outcome.check ? fmt::format(", relative error {:.3g}", outcome.check->relative_error) : "";
  fmt::print("{} {} on {}: {}{}\n", contender.label(), brief(outcome.shape), device.name(),
             outcome.passed() ? "passed" : "FAILED", error);
  if (outcome.counters) fmt::print("{}", describe_counters(*outcome.counters));
  if (!options.out.empty()) {
    fmt::print("{} {}\n", outcome.passed() ? "Wrote the tensor d to" : "Did not write",
               options.out.string());
  }
  std::fflush(stdout);
  fmt::print(stderr, "{}", outcome.failure());
}

std::vector<Outcome> run_problems(Device& device, const Contender& contender,
                                  std::span<const Problem> problems, const RunOptions& options) {
  std::optional<StdoutToStderr> diversion;
  if (options.json) diversion.emplace();
  std::vector<Outcome> outcomes;
  for (const Problem& problem : problems) {
    const Contender chosen = contender.for_shape(problem.shape, device.sm_count());
    outcomes.push_back(run_problem(device, chosen, problem, options));
    if (problems.size() == 1) note_selection(device, chosen, problem.shape);
    report(device, chosen, outcomes.back(), options);
    // After a fault, a GPU runs nothing more for this process.
    if (!outcomes.back().check && device.kind() == DeviceKind::kGpu) break;
  }
  return outcomes;
}

bool run_casts(const RunOptions& options) {
  const std::vector<CastRequest> requests = cast_requests(options.kernel, options.shape);
  const std::unique_ptr<Device> device = open_device(options.device);
  std::optional<StdoutToStderr> diversion;
  if (options.json) diversion.emplace();
  const auto checks = run_quantize(*device, requests, options.shape, options.seed);
  diversion.reset();
  if (options.json)
    fmt::print("{}\n", run_json(requests.front().pinned, *device, options.shape, checks));
  return std::ranges::all_of(checks, &CastCheck::passed);
}

}  // namespace

bool run_command(CommandLine& line) {
  RunOptions options = parse_options(line);
  if (QuantizeStep::is_named(options.kernel.step)) {
    line.allow_only(QuantizeStep::kFolder,
                    {"--kernel", "--set", "--shape", "--seed", "--device", "--schedule", "--json"});
    return run_casts(options);
  }
  emulator::Counters counters;
  if (options.counters) options.device.counters = &counters;
  const Contender contender = choose_contender(options.kernel);
  const Recipe recipe = contender.step->recipe;
  Inputs inputs =
      options.a.empty() ? generated_inputs(options, contender) : tensor_inputs(options, recipe);
  inputs.files.push_back(contender.source.file);
  if (!options.out.empty()) require_writable(options.out, inputs.files);

  const std::unique_ptr<Device> device = open_device(options.device);
  for (const Problem& problem : inputs.problems) require_capacity(*device, problem.shape, recipe);

  const std::vector<Outcome> outcomes = run_problems(*device, contender, inputs.problems, options);
  if (options.json) {
    fmt::print("{}\n", options.shapes_file.empty() ? run_json(contender, *device, outcomes.front())
                                                   : run_json(contender, *device, outcomes));
  }
  return std::ranges::all_of(outcomes, &Outcome::passed);
}

}  // namespace stepgemm
