#include "bench/gpu/measure.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <thread>

#include "bench/capacity.h"
#include "bench/gpu/cublaslt.h"
#include "bench/gpu/device_check.h"
#include "bench/gpu/repetitions.h"
#include "bench/gpu/timing_kernels.h"
#include "bench/shapes.h"
#include "bench/text.h"
#include "common/errors.h"
#include "common/numerics/parallel.h"
#include "common/numerics/test_data.h"
#include "common/runtime/gpu_kernel.h"

namespace stepgemm {
namespace {

constexpr double kMicrosecond = 1e-6;
// Bursts for each of cuBLASLt's candidates.
constexpr int kTuningRounds = 2;
// After a sustained run, until the clock is back up.
constexpr std::chrono::milliseconds kRecovery(300);

// Entries share operands unless they differ in the recipe, or in cuBLASLt's padding of M.
using OperandKey = std::pair<Recipe, int64_t>;

OperandKey operand_key(const Trial& trial, const Entry& entry) {
  const Shape shape = entry.contender ? trial.shape : cublaslt_shape(trial.shape, entry.baseline);
  return {entry.baseline.recipe, shape.m};
}

std::map<OperandKey, Operands> generate_operands(const Trial& trial, uint64_t seed) {
  std::map<OperandKey, Operands> operands;
  for (const Entry& entry : trial.entries) {
    const OperandKey key = operand_key(trial, entry);
    if (operands.contains(key)) continue;
    const Shape shape = {.m = key.second, .n = trial.shape.n, .k = trial.shape.k};
    operands[key] = test_operands(shape, key.first, DataKind::kNormal, seed);
  }
  return operands;
}

// Planning a launch compiles its kernel and reads no operand, so any address will do.
void compile_ahead(Device& gpu, const std::vector<Trial>& trials) {
  const Buffer buffer = gpu.allocate(1);
  const auto* bytes = reinterpret_cast<const uint8_t*>(buffer.get());
  const auto* scales = reinterpret_cast<const float*>(buffer.get());
  auto* d = reinterpret_cast<uint16_t*>(buffer.get());

  std::vector<std::function<void()>> jobs;
  for (const KernelSource& source : {check_kernel_source(), timing_kernel_source("delay"),
                                     timing_kernel_source("fingerprint")}) {
    jobs.emplace_back([&gpu, source] { gpu.compile(source); });
  }
  for (const Trial& trial : trials) {
    const Gemm gemm = {trial.shape, bytes, bytes, scales, scales, d};
    for (const Entry& entry : trial.entries) {
      if (!entry.contender) continue;
      jobs.emplace_back([&gpu, gemm, &contender = *entry.contender] {
        try {
          contender.step->plan(gpu, gemm, contender.source);
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its trial reports it
        }
      });
    }
  }
  fmt::print(stderr, "Compiling up to {} kernels, unless they are cached...\n", jobs.size());
  parallel_for(std::ssize(jobs), [&](int64_t job) { jobs[job](); });
}

KernelFacts kernel_facts(const Contender& contender, const Launch& launch) {
  const GpuKernel& kernel = GpuKernel::of(launch);
  Constants constants = kernel.exports();
  constants.insert(contender.source.constants.begin(), contender.source.constants.end());
  return {constants, launch.blocks, launch.cluster_blocks, kernel.registers(),
          kernel.spilled_bytes()};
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
      check = workload.check(accumulation);
    }
    result.relative_error = check.relative_error;
    result.failure = describe_failure(check);
  }
};

void prepare_step(Device& gpu, Workload& workload, Runner& runner) {
  const Contender& contender = *runner.result.entry->contender;
  std::vector<Launch> launches;
  for (const Gemm& copy : workload.copies()) {
    launches.push_back(contender.step->plan(gpu, copy, contender.source));
  }
  runner.result.kernel = kernel_facts(contender, launches.front());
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
  // How often cuBLASLt promotes with per-tensor scales is not documented.
  const Accumulation accumulation =
      baseline.recipe == Recipe::kBlock ? Accumulation::kPromoted : Accumulation::kTensorCore;
  for (auto& timed : by_time) {
    Runner candidate = {runner.result, std::move(timed.second)};
    candidate.check(workload, accumulation);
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
    if (runner.burst || !runner.result.passed()) {
      runners.push_back(std::move(runner));
    } else {
      fmt::print(stderr, "{} is left out: cuBLASLt has no kernel for it\n", runner.name());
    }
  }
  time_runners(runners, trial.sustained);

  std::vector<Measurement> results;
  for (const Runner& runner : runners) results.push_back(runner.result);
  return results;
}

}  // namespace

void measure(Device& gpu, const std::vector<Trial>& trials, uint64_t seed,
             const TrialHandler& handle) {
  for (const Trial& trial : trials) require_capacity(gpu, trial.shape);
  const auto start = std::chrono::steady_clock::now();
  // The CPU makes each trial's operands while the GPU works on the one before.
  const auto generate = [&](size_t index) {
    return std::async(std::launch::async, generate_operands, std::cref(trials.at(index)), seed);
  };
  auto next_operands = generate(0);
  compile_ahead(gpu, trials);
  const Cublaslt cublaslt(gpu);

  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "[{}/{}, {:.1f} s] {}\n", index + 1, trials.size(), elapsed.count(),
               to_string(trial.shape));
    const std::map<OperandKey, Operands> operands = next_operands.get();
    if (index + 1 < trials.size()) next_operands = generate(index + 1);
    handle(run_trial(gpu, cublaslt, trial, operands));
  }
}

}  // namespace stepgemm
