// `stepgemm bench`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bench/bench.h"
#include "bench/layer/bench.h"
#include "bench/measure.h"
#include "bench/quantize/bench.h"
#include "bench/table.h"
#include "common/errors.h"
#include "common/runtime/gpu_device.h"
#include "common/text.h"

namespace stepgemm {
namespace {

// Google Benchmark runs once for each shape, so its own reports would each hold only a part.
void require_known_flag(const std::string& flag) {
  constexpr std::array<std::string_view, 5> kKnown = {
      "--benchmark_filter", "--benchmark_list_tests", "--benchmark_repetitions",
      "--benchmark_min_time", "--benchmark_enable_random_interleaving"};
  // Google Benchmark would take any other time for 0.
  if (const std::string_view name = "--benchmark_min_time="; flag.starts_with(name)) {
    std::string_view time = std::string_view(flag).substr(name.size());
    if (time.ends_with('s') || time.ends_with('x')) time.remove_suffix(1);
    if (!(parse_number<double>(time) >= 0))
      throw InputError(flag + " is no time: write 0.5s or 3x");
  }
  if (std::ranges::find(kKnown, flag.substr(0, flag.find('='))) != kKnown.end()) return;
  throw InputError(fmt::format(
      "bench does not take {}. Of Google Benchmark's options it takes {}; --out writes JSON", flag,
      fmt::join(kKnown, ", ")));
}

}  // namespace

bool run_bench(const BenchOptions& options) {
  std::vector<Trial> trials = plan_trials(options);
  std::ranges::for_each(options.benchmark_flags, require_known_flag);
  apply_benchmark_flags(options.benchmark_flags, trials);
  if (trials.empty()) return true;

  const std::unique_ptr<Device> gpu = open_gpu();
  select_steps(trials, gpu->sm_count());
  const std::vector<Trial> casts = take_work(trials, Work::kCast);
  const std::vector<Trial> layers = take_work(trials, Work::kLayer);
  const auto [format, field] = !trials.empty() ? std::pair("stepgemm-results", "measurements")
                               : casts.empty() ? std::pair("stepgemm-layers", "layers")
                                               : std::pair("stepgemm-quantize", "casts");
  ResultWriter writer(options.out, format, field, *gpu);
  std::vector<Measurement> all;
  const auto record = [&](const std::vector<Measurement>& rows) {
    std::vector<Json> items;
    for (const Measurement& row : rows) items.push_back(measurement_json(row));
    writer.add(items);  // first, so that a failure to print loses nothing
    if (all.empty()) fmt::print("{}; ratio is to cuBLASLt with the same recipe\n", gpu->name());
    fmt::print("{}", trial_table(rows));
    std::fflush(stdout);
    all.insert(all.end(), rows.begin(), rows.end());
  };
  if (!trials.empty()) measure(*gpu, trials, options.seed, record);

  const auto is_plain = [](const std::string& name) { return name.find(':') == std::string::npos; };
  const bool whole_lesson = trials.empty() && options.shapes.empty() && options.kernel.empty() &&
                            options.plan.empty() &&
                            std::ranges::all_of(options.contenders, is_plain);
  Json more = Json::object();
  bool passed = casts.empty() || bench_casts(*gpu, casts, whole_lesson, options.seed, more);
  if (!layers.empty()) passed = bench_layers(*gpu, layers, options.seed, more) && passed;
  writer.finish(more);
  if (!trials.empty()) fmt::print("{}", mean_tables(all));
  return passed && std::ranges::all_of(all, &Measurement::passed);
}

}  // namespace stepgemm
