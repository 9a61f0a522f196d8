#include <fmt/format.h>

#include <algorithm>

#include "bench/check/capacity.h"
#include "bench/layer/bench.h"
#include "bench/quantize/bench.h"
#include "bench/table.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/outcome.h"
#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/numerics/parallel.h"
#include "common/runtime/gpu_device.h"
#include "common/table.h"

namespace stepgemm {
namespace {

// So few that a persistent block has several tiles, even of a small shape.
constexpr int kFewSms = 2;

// A GEMM's shape says nothing of a layer.
Shape shape_for(const Step& step, const Shape& shape) {
  return step.work == Work::kLayer ? usual_shape(step, false) : shape;
}

std::vector<Task> own_tasks(const Step& step, const Shape& shape) {
  return tasks_of({&step, step.source()}, {shape_for(step, shape)});
}

// Fills the cache, on all cores.
void compile_steps(Device& device, const Shape& shape) {
  fmt::print(stderr, "Compiling {} kernels, unless they are cached...\n", all_steps().size());
  parallel_for(std::ssize(all_steps()), [&](int64_t index) {
    try {
      own_tasks(*all_steps()[index], shape).front().plan(device);
    } catch (const KernelFault&) {  // NOLINT(bugprone-empty-catch): its check reports it
    }
  });
}

// That of the first task to fail, or else of the last.
Outcome check_step(Device& device, const Step& step, const Shape& shape) {
  Outcome outcome;
  for (const Task& task : own_tasks(step, shape)) {
    outcome = outcome_of(device, task, shape);
    if (!outcome.passed()) break;
  }
  return outcome;
}

std::string error_cell(const Outcome& outcome) {
  if (outcome.check && !outcome.check->difference) return fixed(outcome.check->relative_error, 5);
  return outcome.passed() ? "exact" : "-";
}

bool check_steps(Device& device, const Shape& shape) {
  for (const Step* step : all_steps()) require_capacity(device, shape_for(*step, shape), *step);
  compile_steps(device, shape);

  fmt::print("Checked on {} at {} with {} SMs, not timed\n\n", device.name(), to_string(shape),
             device.sm_count());
  Table table("<<><");
  for (const Step* step : all_steps())
    table.make_room({step->folder_name(), "passed", fixed(0, 5)});
  table.add("step", "check", "error", "idea");
  bool passed = true;
  for (const Step* step : all_steps()) {
    const Outcome outcome = check_step(device, *step, shape);
    table.add(step->folder_name(), outcome.passed() ? "passed" : "FAILED", error_cell(outcome),
              step->idea);
    table.print();
    fmt::print(stderr, "{}", outcome.failure());
    passed = passed && outcome.passed();
    if (ends_the_run(device, outcome)) return false;
  }
  return passed;
}

void print_times(const std::vector<Measurement>& rows) {
  constexpr double kBarWidth = 30;
  double fastest = 0;
  for (const Measurement& row : rows) {
    if (row.entry->contender && row.passed()) fastest = std::max(fastest, *row.tflops());
  }
  Table table("<>>>><");
  table.add("step", "us", "TFLOPS", "cuBLASLt", "ratio");
  std::string ceiling;
  for (const Measurement& row : rows) {
    if (row.entry->baseline.fast_accumulation && row.passed()) ceiling = fixed(row.tflops(), 1);
    if (!row.entry->contender) continue;
    const std::string step = row.entry->contender->step->folder_name();
    if (!row.passed()) {
      table.add(step, "-", "-", "-", "-", "FAILED: " + row.failure);
      continue;
    }
    const Measurement* const baseline = find_baseline(rows, row);
    const bool has_baseline = baseline != nullptr && baseline->passed();
    table.add(step, fixed(row.microseconds, 1), fixed(row.tflops(), 1),
              has_baseline ? fixed(baseline->tflops(), 1) : "-",
              has_baseline ? fixed(*row.tflops() / *baseline->tflops(), 3) : "-",
              std::string(static_cast<size_t>(kBarWidth * *row.tflops() / fastest), '#'));
  }
  table.print();
  if (ceiling.empty()) return;
  fmt::print("\nThe ceiling, cuBLASLt per tensor with fast accumulation: {} TFLOPS\n", ceiling);
}

bool time_steps(Device& gpu, const Shape& shape) {
  std::vector<Trial> trials = ladder_trials(all_steps(), shape);
  apply_benchmark_flags({}, trials);
  const std::vector<Trial> casts = take_work(trials, Work::kCast);
  const std::vector<Trial> layers = take_work(trials, Work::kLayer);
  std::vector<std::vector<Measurement>> all;
  // On all of the card's SMs, unlike the checks.
  measure(*open_gpu(), trials, 0,
          [&](const std::vector<Measurement>& rows) { all.push_back(rows); });

  bool passed = true;
  for (const std::vector<Measurement>& rows : all) {
    const Shape& timed = rows.front().trial->shape;
    const Step* last = rows.front().entry->contender->step;
    for (const Measurement& row : rows) {
      if (!row.entry->contender) continue;
      last = row.entry->contender->step;
      passed = passed && row.passed();
    }
    if (last->recipe == Recipe::kBf16) {
      fmt::print("\nIn BF16, for which the tensor cores have half the speed, at {}\n\n",
                 to_string(shape));
    } else if (adds_to_d(last->recipe)) {
      fmt::print("\nThe weight gradient, which adds to an FP32 D, at {}\n\n", to_string(shape));
    } else if (timed == shape) {
      fmt::print("\nChecked and timed on {} at {}, beside cuBLASLt with each step's recipe\n\n",
                 gpu.name(), to_string(shape));
    } else if (!timed.groups.empty()) {
      fmt::print("\nThe grouped steps at {}, beside cuBLASLt called for each group\n\n",
                 brief(timed));
    } else {
      fmt::print("\n{} is made for few rows, so it is timed on a shape of its own: {}\n\n",
                 last->folder_name(), to_string(timed));
    }
    print_times(rows);
  }
  fmt::print("\nThe casts to FP8, beside two copies of the same traffic\n\n");
  Json unwritten;
  passed = bench_casts(gpu, casts, /*whole_lesson=*/false, 0, unwritten) && passed;
  fmt::print("\nA layer of experts, at first with nothing fused\n\n");
  return bench_layers(gpu, layers, 0, unwritten) && passed;
}

}  // namespace

bool ladder_command(CommandLine& line) {
  DeviceChoice choice = {.sms = kFewSms};
  std::optional<Shape> shape;
  add_shape(line, shape, "The shape to time on a GPU, or to check on the emulator");
  add_device_options(line, choice);
  line.parse();
  if (shape && !shape->groups.empty()) {
    throw InputError("ladder runs the dense steps too, so its shape cannot have groups");
  }
  const std::unique_ptr<Device> device = open_device(choice);
  if (device->kind() == DeviceKind::kGpu) {
    const Shape timed_shape = shape.value_or(kTimedShape);
    require_capacity(*device, timed_shape);
    return check_steps(*device, kSmallShape) && time_steps(*device, timed_shape);
  }

  const bool passed = check_steps(*device, shape.value_or(kSmallShape));
  fmt::print(
      "\nThe emulator tells what is correct, never what is fast. README.md has an H100's times.\n");
  if (!choice.kind && !choice.schedule) {
    fmt::print("Why no GPU was used: {}\n", why_no_gpu().value_or(""));
  }
  return passed;
}

}  // namespace stepgemm
