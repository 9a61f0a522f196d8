// `stepgemm bench`, and the timed half of `stepgemm ladder`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "bench/gpu/gpu.h"
#include "bench/gpu/measure.h"
#include "bench/gpu/result_file.h"
#include "bench/gpu/table.h"
#include "common/errors.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

// Google Benchmark runs once for each shape, so its own reports would each hold only a part.
void require_known_flag(const std::string& flag) {
  constexpr std::array<std::string_view, 5> kKnown = {
      "--benchmark_filter", "--benchmark_list_tests", "--benchmark_repetitions",
      "--benchmark_min_time", "--benchmark_enable_random_interleaving"};
  if (std::ranges::find(kKnown, flag.substr(0, flag.find('='))) != kKnown.end()) return;
  throw InputError(fmt::format(
      "bench does not take {}. Of Google Benchmark's options it takes {}; --out writes JSON", flag,
      fmt::join(kKnown, ", ")));
}

// Keeps what is known so far in FILE.partial, so that a run which dies loses neither that nor an
// earlier FILE. Does nothing if the path is empty.
class ResultWriter {
 public:
  ResultWriter(const std::filesystem::path& path, const Device& gpu)
      : path_(path), partial_(path.string() + ".partial") {
    // nvidia-smi takes a moment, which the kernels' compilation hides.
    if (!path.empty()) {
      header_ = std::async(std::launch::async, result_header, "stepgemm-results", std::cref(gpu));
    }
  }

  void update(const std::vector<Measurement>& rows) const {
    // A pipe or a device has no folder to keep a second file in.
    if (!path_.empty() && !std::filesystem::is_other(path_)) write(partial_, rows);
  }

  void finish(const std::vector<Measurement>& rows) const {
    if (path_.empty()) return;
    write(path_, rows);
    std::error_code ignored;
    std::filesystem::remove(partial_, ignored);
  }

 private:
  void write(const std::filesystem::path& path, const std::vector<Measurement>& rows) const {
    Json document = header_.get();
    Json& measurements = document["measurements"] = Json::array();
    for (const Measurement& row : rows) measurements.push_back(measurement_json(row));
    write_result_file(path, document);
  }

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::shared_future<Json> header_;
};

LadderTime ladder_time(const std::vector<Measurement>& rows, const Measurement& row) {
  LadderTime time;
  time.step = row.entry->contender->step;
  time.passed = row.passed();
  time.failure = row.failure;
  if (!row.passed()) return time;
  time.relative_error = *row.relative_error;
  time.microseconds = *row.microseconds;
  time.tflops = *row.tflops();
  const Measurement* baseline = find_baseline(rows, row);
  if (baseline != nullptr && baseline->passed()) time.cublaslt_tflops = baseline->tflops();
  return time;
}

}  // namespace

bool run_bench(const BenchOptions& options) {
  std::vector<Trial> trials = plan_trials(options);
  std::ranges::for_each(options.benchmark_flags, require_known_flag);
  apply_benchmark_flags(options.benchmark_flags, trials);
  if (trials.empty()) return true;

  const std::unique_ptr<Device> gpu = open_gpu();
  const ResultWriter writer(options.out, *gpu);
  std::vector<Measurement> all;
  measure(*gpu, trials, options.seed, [&](const std::vector<Measurement>& rows) {
    if (all.empty()) fmt::print("{}; ratio is to cuBLASLt with the same recipe\n", gpu->name());
    fmt::print("{}", trial_table(rows));
    std::fflush(stdout);
    all.insert(all.end(), rows.begin(), rows.end());
    writer.update(all);
  });
  fmt::print("{}", mean_tables(all));
  writer.finish(all);
  return std::ranges::all_of(all, &Measurement::passed);
}

LadderTimes time_ladder(const Shape& shape) {
  BenchOptions options;
  options.shapes = {shape};
  std::vector<Trial> trials = plan_trials(options);
  apply_benchmark_flags({}, trials);

  LadderTimes times;
  measure(*open_gpu(), trials, options.seed, [&](const std::vector<Measurement>& rows) {
    for (const Measurement& row : rows) {
      if (row.entry->contender) {
        times.steps.push_back(ladder_time(rows, row));
      } else if (row.entry->baseline.fast_accumulation && row.passed()) {
        times.ceiling_tflops = row.tflops();
      }
    }
  });
  return times;
}

}  // namespace stepgemm
