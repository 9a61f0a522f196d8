#include "bench/measure.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <map>
#include <thread>

#include "bench/check/capacity.h"
#include "bench/cublaslt.h"
#include "bench/precompiler.h"
#include "bench/repetitions.h"
#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/numerics/test_data.h"
#include "common/runtime/gpu_kernel.h"
#include "common/text.h"

namespace stepgemm {
namespace {

// Bursts for each of cuBLASLt's candidates.
constexpr int kTuningRounds = 2;
// Bursts for each entry of a screened trial, and how many of the fastest are then timed in full.
constexpr int kScreeningRounds = 3;
constexpr size_t kFinalists = 4;
// While kernels are compiled beside the timing: for the thread that times, and for the driver's.
constexpr int kSpareCores = 2;
// After a sustained run, until the clock is back up.
constexpr std::chrono::milliseconds kRecovery(300);

// Entries share operands unless they differ in the recipe, the layout, or cuBLASLt's padding of M.
using OperandKey = std::pair<Recipe, Shape>;

OperandKey operand_key(const Trial& trial, const Entry& entry) {
  const Shape shape = entry.contender ? entry.contender->arrange(trial.shape)
                                      : cublaslt_shape(trial.shape, entry.baseline);
  return {entry.baseline.recipe, shape};
}

std::map<OperandKey, Operands> generate_operands(const Trial& trial, uint64_t seed) {
  std::map<OperandKey, Operands> operands;
  for (const Entry& entry : trial.entries) {
    const OperandKey key = operand_key(trial, entry);
    if (operands.contains(key)) continue;
    operands[key] = test_operands(key.second, key.first, DataKind::kNormal, seed);
  }
  return operands;
}

KernelFacts kernel_facts(const Launch& launch) {
  const GpuKernel& kernel = GpuKernel::of(launch);
  Constants constants = kernel.cubin().exports;
  constants.insert(kernel.settings().begin(), kernel.settings().end());
  return {kernel.settings(),     constants,          launch.blocks,
          launch.cluster_blocks, kernel.registers(), spilled_bytes(kernel.cubin())};
}

// An entry on its way through a trial. It has a burst once it is ready to be timed.
struct Runner {
  Measurement result;
  std::optional<Burst> burst = std::nullopt;

  [[nodiscard]] std::string name() const { return benchmark_name(*result.trial, *result.entry); }

  // One launch alone, and then a burst: some races need another launch close behind.
  void check(Workload& workload, Accumulation accumulation) {
    workload.reset_output();
    burst->launch_once();
    CheckResult check = workload.check(accumulation);
    if (check.passed()) {
      workload.reset_output();
      burst->run();
      check = workload.check(accumulation, burst->laps());
    }
    result.relative_error = check.relative_error;
    result.failure = describe_failure(check);
  }
};

void prepare_step(Device& gpu, Workload& workload, Runner& runner) {
  const Contender& contender = *runner.result.entry->contender;
  const Binder binder(gpu, contender.plan(gpu, workload.copies().front().shape));
  std::vector<Launch> launches;
  for (const PlacedGemm& copy : workload.copies())
    launches.push_back(binder.launch(copy.addresses()));
  runner.result.kernel = kernel_facts(launches.front());
  runner.burst.emplace(
      gpu, runner.name(), [&gpu, launches](int copy) { gpu.launch(launches[copy]); },
      launches.size());
  runner.check(workload, contender.step->accumulation);
}

// Takes the fastest candidate that is correct, and the fastest of all if none is.
void prepare_baseline(Device& gpu, const Cublaslt& cublaslt, Workload& workload, Runner& runner) {
  const Baseline& baseline = runner.result.entry->baseline;
  std::multimap<double, Burst> by_time;
  for (const Enqueue& candidate : cublaslt.candidates(baseline, workload)) {
    try {
      Burst burst(gpu, runner.name(), candidate, workload.copies().size());
      double seconds = burst.time_rested();
      for (int round = 1; round < kTuningRounds; ++round) {
        seconds = std::min(seconds, burst.time_rested());
      }
      by_time.emplace(seconds, std::move(burst));
    } catch (const KernelFault& fault) {
      gpu.synchronize();  // throws again unless the candidate merely refused to start
      fmt::print(stderr, "{}: skipping a candidate: {}\n", runner.name(), fault.what());
    }
  }
  for (auto& timed : by_time) {
    Runner candidate = {runner.result, std::move(timed.second)};
    candidate.check(workload, facts_of(baseline.recipe).accumulation);
    const bool passed = candidate.result.passed();
    if (passed || !runner.burst) runner = std::move(candidate);
    if (passed) return;
  }
}

void prepare(Device& gpu, const Cublaslt& cublaslt, Workload& workload, Runner& runner) {
  try {
    if (runner.result.entry->contender) {
      prepare_step(gpu, workload, runner);
    } else {
      prepare_baseline(gpu, cublaslt, workload, runner);
    }
  } catch (const std::runtime_error& error) {
    runner.result.failure = error.what();
    runner.burst.reset();
  }
  if (runner.result.passed()) return;
  fmt::print(stderr, "{} failed: {}\n", runner.name(), trim(runner.result.failure));
  wait_for_gpu(fmt::format("running {}, after which the GPU runs nothing more", runner.name()));
}

// The selector's pick is usually one of the configurations too. Timed twice, it would lose to
// itself by chance.
bool is_repeat(const std::vector<Runner>& runners, const Measurement& result) {
  return result.kernel && std::ranges::any_of(runners, [&](const Runner& runner) {
           const Measurement& earlier = runner.result;
           return earlier.kernel && earlier.kernel->settings == result.kernel->settings &&
                  earlier.entry->contender->step == result.entry->contender->step &&
                  earlier.passed() == result.passed();
         });
}

// Times each correct runner briefly. Only the first runner and the fastest few keep their bursts.
void screen(std::vector<Runner>& runners) {
  std::vector<Runner*> correct;
  for (Runner& runner : runners) {
    if (!runner.result.passed()) runner.burst.reset();
    if (runner.burst) correct.push_back(&runner);
  }
  std::map<const Runner*, std::array<double, kScreeningRounds>> samples;
  for (int round = 0; round < kScreeningRounds; ++round) {
    for (const Runner* runner : correct) samples[runner][round] = runner->burst->time_rested();
  }
  for (Runner* runner : correct) {
    std::ranges::sort(samples[runner]);
    runner->result.screened_microseconds = samples[runner][kScreeningRounds / 2] / kMicrosecond;
  }
  std::ranges::sort(correct, {},
                    [](const Runner* runner) { return *runner->result.screened_microseconds; });
  for (size_t rank = kFinalists; rank < correct.size(); ++rank) {
    if (correct[rank] != &runners.front()) correct[rank]->burst.reset();
  }
}

void time_runners(std::vector<Runner>& runners, bool sustained) {
  std::map<std::string, Sampler> samplers;
  for (const Runner& runner : runners) {
    if (runner.burst) samplers[runner.name()] = [&runner] { return runner.burst->time_rested(); };
  }
  const std::map<std::string, double> medians = median_seconds(samplers);
  for (Runner& runner : runners) {
    if (!runner.burst) continue;
    runner.result.microseconds = medians.at(runner.name()) / kMicrosecond;
    if (!sustained) continue;
    fmt::print(stderr, "  sustained: {}\n", runner.result.entry->name);
    runner.result.sustained_microseconds = runner.burst->time_sustained() / kMicrosecond;
  }
  if (sustained) std::this_thread::sleep_for(kRecovery);
}

std::vector<Measurement> run_trial(Device& gpu, const Cublaslt& cublaslt, const Trial& trial,
                                   const std::map<OperandKey, Operands>& operands) {
  std::map<OperandKey, Workload> workloads;
  for (const auto& [key, values] : operands) workloads.try_emplace(key, gpu, values);

  std::vector<Runner> runners;
  for (const Entry& entry : trial.entries) {
    Runner runner = {.result = {.trial = &trial, .entry = &entry}};
    prepare(gpu, cublaslt, workloads.at(operand_key(trial, entry)), runner);
    if (trial.screened && is_repeat(runners, runner.result)) continue;
    if (runner.burst || !runner.result.passed()) {
      runners.push_back(std::move(runner));
    } else {
      fmt::print(stderr, "{} is left out: cuBLASLt has no kernel for it\n", runner.name());
    }
  }
  if (trial.screened) screen(runners);
  time_runners(runners, trial.sustained);

  std::vector<Measurement> results;
  for (const Runner& runner : runners) results.push_back(runner.result);
  return results;
}

}  // namespace

void measure(Device& gpu, const std::vector<Trial>& trials, uint64_t seed,
             const TrialHandler& handle) {
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries)
      require_capacity(gpu, operand_key(trial, entry).second, entry.baseline.recipe);
  }
  const auto start = std::chrono::steady_clock::now();
  // The CPU makes each trial's operands while the GPU works on the one before.
  const auto generate = [&](size_t index) {
    return std::async(std::launch::async, generate_operands, std::cref(trials.at(index)), seed);
  };
  auto next_operands = generate(0);
  // A sweep has so many kernels that it cannot wait for them all. Other figures get an idle host.
  const bool overlapped = std::ranges::all_of(trials, &Trial::screened);
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  fmt::print(stderr, "Compiling the kernels, unless they are cached...\n");
  const Precompiler precompiler(trials, gpu.sm_count(),
                                std::max(overlapped ? cores - kSpareCores : cores, 1));
  const Cublaslt cublaslt(gpu);

  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    precompiler.wait_for(overlapped ? index : trials.size() - 1);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "[{}/{}, {:.1f} s] {}\n", index + 1, trials.size(), elapsed.count(),
               brief(trial.shape));
    const std::map<OperandKey, Operands> operands = next_operands.get();
    if (index + 1 < trials.size()) next_operands = generate(index + 1);
    handle(run_trial(gpu, cublaslt, trial, operands));
  }
}

}  // namespace stepgemm
