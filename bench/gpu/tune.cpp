// `stepgemm tune`.
#include <fmt/format.h>

#include <algorithm>

#include "bench/gpu/gpu.h"
#include "bench/gpu/sweep.h"
#include "common/errors.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {

bool run_tune(const TuneOptions& options) {
  if (options.shapes.empty()) throw InputError("tune needs --shape or --shapes");
  const std::vector<const Step*> steps = steps_to_sweep(options.steps);
  for (const Step* step : steps) {
    for (const Shape& shape : options.shapes) require_rows(step->arrange(shape));
  }
  const std::unique_ptr<Device> gpu = open_gpu();
  std::vector<Trial> trials = sweep_trials(steps, options.shapes, gpu->sm_count());
  apply_benchmark_flags({}, trials);

  ResultWriter writer(options.out, "stepgemm-tuning", "sweeps", *gpu);
  std::vector<Sweep> sweeps;
  bool passed = true;
  measure(*gpu, trials, options.seed, [&](const std::vector<Measurement>& rows) {
    passed = passed && std::ranges::all_of(rows, &Measurement::passed);
    sweeps.push_back({rows});
    writer.add(std::vector(1, sweep_json(sweeps.back())));
  });
  fmt::print("{}; the gap is how much longer the selector's pick takes than the best\n\n",
             gpu->name());
  if (sweeps.size() == 1) fmt::print("{}\n", sweep_table(sweeps.front()));
  fmt::print("{}", summary_table(sweeps));
  writer.finish();
  return passed;
}

}  // namespace stepgemm
