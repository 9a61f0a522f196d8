#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/bench.h"
#include "bench/check/capacity.h"
#include "bench/check/verify.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/outcome.h"
#include "cli/quantize.h"
#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/numerics/parallel.h"
#include "common/numerics/test_data.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

// So few that a persistent block has several tiles, even of a small shape.
constexpr int kFewSms = 2;

struct Workload {
  Workload(Device& device, const Shape& shape, Recipe recipe)
      : operands(test_operands(shape, recipe, DataKind::kScaled)), buffers(device, operands) {}

  Operands operands;
  DeviceGemm buffers;
};

using Workloads = std::map<Recipe, Workload>;

// Fills the cache, on all cores.
void compile_steps(Device& device, const Workloads& workloads) {
  fmt::print(stderr, "Compiling {} kernels, unless they are cached...\n", all_steps().size());
  parallel_for(std::ssize(all_steps()), [&](int64_t index) {
    const Step& step = *all_steps()[index];
    try {
      step.plan(device, workloads.at(step.recipe).buffers.gemm(), step.source());
    } catch (const KernelFault&) {  // NOLINT(bugprone-empty-catch): its check reports it
    }
  });
}

Outcome check_step(Device& device, const Step& step, Workload& workload) {
  const Shape& shape = workload.operands.shape;
  try {
    return {.shape = shape,
            .check = verify(device, {&step, step.source()}, workload.operands, workload.buffers)};
  } catch (const KernelFault& fault) {
    return {.shape = shape, .fault = fault.what()};
  }
}

void print_check(const Step& step, const Outcome& outcome) {
  fmt::print("{:<24} {:<7} {:>8}  {}\n", step.folder_name(), outcome.passed() ? "passed" : "FAILED",
             outcome.check ? fmt::format("{:.5f}", outcome.check->relative_error) : "-", step.idea);
  std::fflush(stdout);
  fmt::print(stderr, "{}", outcome.failure());
}

bool check_steps(Device& device, const Shape& shape) {
  require_capacity(device, shape);
  Workloads workloads;
  for (const Step* step : all_steps()) {
    workloads.try_emplace(step->recipe, device, shape, step->recipe);
  }
  compile_steps(device, workloads);

  fmt::print("Checked on {} at {} with {} SMs, not timed\n\n", device.name(), to_string(shape),
             device.sm_count());
  fmt::print("{:<24} {:<7} {:>8}  {}\n", "step", "check", "error", "idea");
  bool passed = true;
  for (const Step* step : whole_course()) {
    if (step == nullptr) {
      passed = check_quantize_for_ladder(device, shape) && passed;
      continue;
    }
    const Outcome outcome = check_step(device, *step, workloads.at(step->recipe));
    print_check(*step, outcome);
    passed = passed && outcome.passed();
    // After a fault, a GPU runs nothing more for this process.
    if (!outcome.check && device.kind() == DeviceKind::kGpu) return false;
  }
  return passed;
}

void print_time(const LadderTime& time, double fastest) {
  constexpr double kBarWidth = 30;
  if (!time.passed) {
    fmt::print("{:<24} FAILED: {}\n", time.step->folder_name(), time.failure);
    return;
  }
  const std::optional<double>& baseline = time.cublaslt_tflops;
  fmt::print("{:<24} {:>10.1f} {:>8.1f} {:>9} {:>6}  {}\n", time.step->folder_name(),
             time.microseconds, time.tflops, baseline ? fmt::format("{:.1f}", *baseline) : "-",
             baseline ? fmt::format("{:.3f}", time.tflops / *baseline) : "-",
             std::string(static_cast<size_t>(kBarWidth * time.tflops / fastest), '#'));
}

bool print_times(const LadderTimes& times) {
  fmt::print("{:<24} {:>10} {:>8} {:>9} {:>6}\n", "step", "us", "TFLOPS", "cuBLASLt", "ratio");
  const double fastest = std::ranges::max(times.steps, {}, &LadderTime::tflops).tflops;
  for (const LadderTime& time : times.steps) print_time(time, fastest);
  if (times.ceiling_tflops) {
    fmt::print("\nThe ceiling, cuBLASLt per tensor with fast accumulation: {:.1f} TFLOPS\n",
               *times.ceiling_tflops);
  }
  return std::ranges::all_of(times.steps, &LadderTime::passed);
}

bool time_steps(const Device& gpu, const Shape& shape) {
  bool passed = true;
  for (const LadderTimes& times : time_ladder(shape)) {
    if (times.steps.back().step->recipe == Recipe::kBf16) {
      fmt::print("\nIn BF16, for which the tensor cores have half the speed, at {}\n\n",
                 to_string(shape));
    } else if (adds_to_d(times.steps.back().step->recipe)) {
      fmt::print("\nThe weight gradient, which adds to an FP32 D, at {}\n\n", to_string(shape));
    } else if (times.shape == shape) {
      fmt::print("\nChecked and timed on {} at {}, beside cuBLASLt with each step's recipe\n\n",
                 gpu.name(), to_string(shape));
    } else if (!times.shape.groups.empty()) {
      fmt::print("\nThe grouped steps at {}, beside cuBLASLt called for each group\n\n",
                 brief(times.shape));
    } else {
      fmt::print("\n{} is made for few rows, so it is timed on a shape of its own: {}\n\n",
                 times.steps.back().step->folder_name(), to_string(times.shape));
    }
    passed = print_times(times) && passed;
  }
  return passed;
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
    return check_steps(*device, kSmallShape) && time_steps(*device, timed_shape) &&
           time_quantize_for_ladder(*device, timed_shape);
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
