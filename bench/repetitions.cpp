#include "bench/repetitions.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <set>

#include "bench/measure.h"
#include "common/errors.h"

namespace stepgemm {
namespace {

// Whether a repetition takes samples until --benchmark_min_time is reached, and not just one.
bool has_min_time = false;
bool is_initialized = false;

class MedianReporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  // A benchmark's aggregates follow its repetitions. A single repetition has none.
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
      seconds[run.run_name.function_name] =
          run.real_accumulated_time / static_cast<double>(run.iterations);
    }
  }

  std::map<std::string, double> seconds;
};

void initialize(const std::vector<std::string>& flags) {
  // Static, because the library keeps a pointer to the program's name. Later flags win.
  static std::vector<std::string> words;
  words = {"stepgemm", "--benchmark_repetitions=11", "--benchmark_enable_random_interleaving=true"};
  words.insert(words.end(), flags.begin(), flags.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  int count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  benchmark::Initialize(&count, pointers.data());
  is_initialized = true;
  if (count > 1) throw InputError(fmt::format("Google Benchmark does not take {}", pointers[1]));
}

bool has_flag(const std::vector<std::string>& flags, std::string_view name) {
  return std::ranges::any_of(flags,
                             [&](const std::string& flag) { return flag.starts_with(name); });
}

// Runs empty benchmarks, to learn which names the filter selects before anything is compiled.
std::set<std::string> selected_names(const std::vector<Trial>& trials) {
  std::set<std::string> selected;
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) {
      const std::string name = benchmark_name(trial, entry);
      const auto note = [&selected, name](benchmark::State& state) {
        while (state.KeepRunning()) selected.insert(name);
      };
      benchmark::RegisterBenchmark(name.c_str(), note)->Iterations(1);
    }
  }
  MedianReporter reporter;
  const size_t matches = benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::ClearRegisteredBenchmarks();
  if (matches == 0) {
    throw InputError("--benchmark_filter selects nothing: --benchmark_list_tests shows the names");
  }
  return selected;
}

}  // namespace

void apply_benchmark_flags(const std::vector<std::string>& flags, std::vector<Trial>& trials) {
  initialize(flags);
  has_min_time = has_flag(flags, "--benchmark_min_time");
  const std::set<std::string> selected = selected_names(trials);
  if (selected.empty() && !has_flag(flags, "--benchmark_list_tests")) {
    throw InputError("--benchmark_repetitions must be 1 or more");
  }
  for (Trial& trial : trials) {
    std::erase_if(trial.entries, [&](const Entry& entry) {
      return !selected.contains(benchmark_name(trial, entry));
    });
  }
  std::erase_if(trials, [](const Trial& trial) { return trial.entries.empty(); });
}

std::map<std::string, double> median_seconds(const std::map<std::string, Sampler>& samplers) {
  if (samplers.empty()) return {};
  if (!is_initialized) initialize({});
  // No exception may pass through the library.
  std::exception_ptr failure;
  for (const auto& named : samplers) {
    const auto repeat = [&failure, &sample = named.second](benchmark::State& state) {
      try {
        while (!failure && state.KeepRunning()) state.SetIterationTime(sample());
      } catch (...) {
        failure = std::current_exception();
      }
      if (failure) state.SkipWithError("a kernel failed");
    };
    auto* registered = benchmark::RegisterBenchmark(named.first.c_str(), repeat)->UseManualTime();
    if (!has_min_time) registered->Iterations(1);
  }
  MedianReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  return reporter.seconds;
}

}  // namespace stepgemm
