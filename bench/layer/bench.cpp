#include "bench/layer/bench.h"

#include <fmt/format.h>

#include "bench/check/capacity.h"
#include "bench/layer/timing.h"
#include "common/files/shapes.h"
#include "common/table.h"

namespace stepgemm {
namespace {

Json layer_json(const Trial& trial, const Entry& entry, const LayerTime& time) {
  Json row = {{"group", trial.group},
              {"shape", to_string(trial.shape)},
              {"contender", entry.name},
              {"passed", time.failure.empty()},
              {"digest", time.digest},
              {"weight_bytes", time.weight_bytes},
              {"microseconds", rounded(time.microseconds)}};
  for (const auto& [name, microseconds] : time.launches) {
    row["launches"][name] = rounded(microseconds);
  }
  return row;
}

void add_row(Table& table, const Trial& trial, const Entry& entry, const LayerTime& time,
             double first) {
  if (!time.failure.empty()) {
    table.add(to_string(trial.shape), entry.name, "-", "-", "-", "-", "FAILED: " + time.failure);
    return;
  }
  constexpr double kOperationsOfAWeight = 6;  // three matrices, multiplied and added
  const Layer layer = layer_of(trial.shape);
  const double operations =
      kOperationsOfAWeight * static_cast<double>(layer.routes() * layer.hidden * layer.width);
  std::string launches;
  for (const auto& [name, microseconds] : time.launches) {
    launches += fmt::format("{}{} {:.1f}", launches.empty() ? "" : ", ", name, microseconds);
  }
  table.add(to_string(trial.shape), entry.name, fixed(time.microseconds, 1),
            fixed(operations / time.microseconds / 1e6, 1),
            fixed(static_cast<double>(time.weight_bytes) / time.microseconds / 1e3, 0),
            first > 0 ? fixed(first / time.microseconds, 3) : "-", launches);
}

}  // namespace

bool bench_layers(Device& gpu, const std::vector<Trial>& trials, uint64_t seed, Json& fields) {
  for (const Trial& trial : trials) {
    require_capacity(gpu, trial.shape, *trial.entries.front().contender->step);
  }
  fmt::print("{}; GB/s counts the weights, and ratio is to a shape's first row\n", gpu.name());
  Table table("<<>>>><");
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) {
      table.make_room({to_string(trial.shape), entry.name, "0000.0"});
    }
  }
  table.add("layer", "step", "us", "TFLOPS", "GB/s", "ratio");
  bool passed = true;
  time_layers(gpu, trials, seed, [&](const Trial& trial, const std::vector<LayerTime>& times) {
    for (size_t i = 0; i < times.size(); ++i) {
      fields["layers"].push_back(layer_json(trial, trial.entries[i], times[i]));
      add_row(table, trial, trial.entries[i], times[i], times.front().microseconds);
      passed = passed && times[i].failure.empty();
    }
    table.print();
  });
  return passed;
}

}  // namespace stepgemm
