#include <fmt/format.h>

#include <algorithm>

#include "bench/sweep.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "common/errors.h"
#include "common/files/output_file.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {

bool tune_command(CommandLine& line) {
  std::vector<std::string> names;
  ShapeList list;
  std::filesystem::path out;
  uint64_t seed = 0;
  line.texts("STEP", "", names, "Default: the steps that auto picks from");
  list.add_options(line, "May be repeated");
  line.text("--out", "FILE", out, "Write every configuration's time");
  add_seed(line, seed);
  line.parse();

  const std::vector<Shape> shapes = list.read();
  if (!out.empty()) require_writable(out, std::array{list.file});
  if (shapes.empty()) throw InputError("tune needs --shape or --shapes");
  const std::vector<const Step*> steps = steps_to_sweep(names);
  for (const Step* step : steps) {
    for (const Shape& shape : shapes) require_rows(step->arrange(shape));
  }
  const std::unique_ptr<Device> gpu = open_gpu();
  std::vector<Trial> trials = sweep_trials(steps, shapes, gpu->sm_count());
  apply_benchmark_flags({}, trials);

  ResultWriter writer(out, "stepgemm-tuning", "sweeps", *gpu);
  std::vector<Sweep> sweeps;
  bool passed = true;
  measure(*gpu, trials, seed, [&](const std::vector<Measurement>& rows) {
    passed = passed && std::ranges::all_of(rows, &Measurement::passed);
    sweeps.push_back({rows});
    writer.add(std::vector(1, sweep_json(sweeps.back())));
  });
  writer.finish();
  fmt::print("{}; the gap is how much longer the selector's pick takes than the best\n\n",
             gpu->name());
  if (sweeps.size() == 1) fmt::print("{}\n", sweep_table(sweeps.front()));
  fmt::print("{}", summary_table(sweeps));
  return passed;
}

}  // namespace stepgemm
