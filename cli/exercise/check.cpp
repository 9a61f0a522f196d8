#include "cli/exercise/check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "bench/bench.h"
#include "bench/check/task.h"
#include "cli/counter_totals.h"
#include "cli/exercise/check_fusion.h"
#include "cli/exercise/check_hints.h"
#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm::exercise {
namespace {

namespace fs = std::filesystem;
using Figures = std::map<std::string, int64_t>;

struct RunResult {
  std::string failure;  // whole lines, or nothing if the result is right
  Figures figures = {};
};

// What a goal may name.
Figures figures_of(const emulator::Counters& counters, const CounterTotals& totals, int sms) {
  const auto [idlest, busiest] =
      std::ranges::minmax(counters, {}, &emulator::BlockCounters::wgmmas);
  Figures figures = {{"fewest wgmmas in one block", idlest.wgmmas},
                     {"most wgmmas in one block", busiest.wgmmas},
                     {"bytes loaded by TMA", totals.sum.loads.tma_bytes},
                     {"bytes loaded by threads", totals.sum.loads.thread_bytes},
                     {"bytes stored by threads", totals.sum.stores.thread_bytes},
                     {"bytes stored by TMA", totals.sum.stores.tma_bytes},
                     {"bank conflicts of loads", totals.sum.loads.bank_conflicts},
                     {"multiplications", totals.sum.multiplications},
                     {"busy SMs", std::min<int64_t>(totals.blocks, sms)},
                     {"waves", totals.most_tiles_on_an_sm}};
  for (const NamedCount& count : counts_of_order(totals)) figures[count.name] = count.value;
  return figures;
}

// As --set takes them: the values that the learner's file gives to Exercise::chosen.
std::vector<std::string> chosen_constants(const Exercise& exercise, const fs::path& kernel) {
  if (exercise.chosen.empty()) return {};
  const auto emulator = open_emulator();
  const auto compiled = emulator->compile({.file = kernel, .exports = exercise.chosen});
  std::vector<std::string> constants;
  for (const std::string& name : exercise.chosen) {
    constants.push_back(fmt::format("{}={}", name, compiled->exported(name)));
  }
  return constants;
}

RunResult launch(KernelChoice choice, const Run& run) {
  if (!run.constants.empty()) choice.constants.push_back(run.constants);
  emulator::Counters counters;
  // Counting takes time.
  const auto device = open_emulator({.sm_count = run.sms,
                                     .schedule = run.schedule,
                                     .counters = run.goals.empty() ? nullptr : &counters});
  const Contender contender = choose_contender(choice);
  Shape shape = contender.arrange(run.shape);
  if (!run.counts.empty()) shape.groups = run.counts;
  const Task task = tasks_of(contender, {shape, run.data}).front();
  const std::string failure =
      run.fuses ? check_fusion(*device, contender, shape)
                : describe_failure(task.run(*device, {.is_counted = !run.goals.empty()}));
  if (!failure.empty() || run.goals.empty()) return {failure};
  const CounterTotals totals = total_counters(counters, *task.plan(*device).kernel, shape, run.sms);
  return {"", figures_of(counters, totals, run.sms)};
}

// In the words of `stepgemm run`, so that a learner can repeat it.
std::string options_of(const Run& run) {
  std::string text = "--shape " + to_string(run.shape) + fmt::format(" --sms {}", run.sms);
  if (run.data == DataKind::kOutliers) text += " --data outliers";
  if (run.schedule != 0) text += fmt::format(" --schedule {}", run.schedule);
  if (!run.constants.empty()) text += " --set " + run.constants;
  if (!run.counts.empty()) text += fmt::format(", but with the counts {}", run.counts);
  return run.fuses ? text + ", against your own epilogue" : text;
}

// Prints a line for what `attempt` finds, and says whether that is nothing.
bool passes(const std::string& label, const std::function<std::string()>& attempt) {
  std::string failure;
  try {
    failure = attempt();
  } catch (const KernelFault& fault) {
    failure = fmt::format("Kernel fault: {}\n", fault.what());
  }
  fmt::print("  {}  {}\n", failure.empty() ? "passed" : "FAILED", label);
  std::fflush(stdout);
  if (!failure.empty()) fmt::print(stderr, "\n{}", failure);
  return failure.empty();
}

bool meets(const Goal& goal, const Figures& figures) {
  if (!figures.contains(goal.counter)) {
    throw InputError(fmt::format("a goal names the unknown counter '{}'", goal.counter));
  }
  const int64_t value = figures.at(goal.counter);
  const bool met = value >= goal.at_least.value_or(value) && value <= goal.at_most.value_or(value);
  std::string range;
  if (goal.at_least) range += fmt::format(" at least {}", fmt::group_digits(*goal.at_least));
  if (goal.at_most) range += fmt::format(" at most {}", fmt::group_digits(*goal.at_most));
  fmt::print("  {}  {}: {}, and the goal is{}\n", met ? "passed" : "MISSED", goal.counter,
             fmt::group_digits(value), range);
  return met;
}

}  // namespace

Verdict check(const Exercise& exercise, const fs::path& kernel) {
  if (exercise.runs.empty()) {
    const bool right = passes("the hints of an FFMA, before each kind of instruction",
                              [&] { return check_hints(kernel); });
    return right ? Verdict::kSolved : Verdict::kWrong;
  }
  const KernelChoice choice = {exercise.step_folder, chosen_constants(exercise, kernel), kernel};
  Verdict verdict = Verdict::kSolved;
  const auto stages =
      std::ranges::count_if(exercise.runs, [](const Run& run) { return !run.stage.empty(); });
  for (int stage = 0; const Run& run : exercise.runs) {
    if (!run.stage.empty()) {
      if (verdict != Verdict::kSolved) break;
      fmt::print("Stage {} of {}: {}\n", ++stage, stages, run.stage);
    }
    RunResult result;
    if (!passes(options_of(run), [&] { return (result = launch(choice, run)).failure; })) {
      return Verdict::kWrong;
    }
    for (const Goal& goal : run.goals) {
      if (!meets(goal, result.figures)) verdict = Verdict::kGoalMissed;
    }
  }
  return verdict;
}

void time_on_gpu(const Exercise& exercise, const fs::path& kernel) {
  if (!exercise.timed || why_no_gpu()) return;
  BenchOptions options;
  options.contenders = {exercise.step_folder};
  char separator = ':';
  for (const std::string& constant : chosen_constants(exercise, kernel)) {
    options.contenders.front() += std::exchange(separator, ',') + constant;
  }
  options.shapes = {*exercise.timed};
  options.kernel = kernel;
  fmt::print("\nYour kernel on the GPU:\n");
  try {
    run_bench(options);
  } catch (const std::runtime_error& error) {
    // The verdict is the emulator's, so a busy card does not undo it.
    fmt::print(stderr, "note: it could not be timed: {}\n", error.what());
  }
}

}  // namespace stepgemm::exercise
