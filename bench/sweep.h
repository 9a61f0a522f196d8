// The tuner's trials, and what it makes of their measurements. This needs no GPU.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/measure.h"
#include "bench/result_file.h"

namespace stepgemm {

// The named steps, or top_steps() if none is. Throws InputError if one has no configurations.
std::vector<const Step*> steps_to_sweep(const std::vector<std::string>& names);

// For each distinct shape: the selector's pick, and then every configuration of every step that the
// model does not find hopeless. The pick is select_step() if that is swept, and else the last step
// that takes the shape. Throws InputError if no step has a configuration for one of the shapes.
std::vector<Trial> sweep_trials(std::span<const Step* const> steps,
                                const std::vector<Shape>& shapes, int sm_count);

// The measurements of one such trial.
struct Sweep {
  std::vector<Measurement> rows;

  [[nodiscard]] const Measurement& pick() const { return rows.front(); }
  // The fastest finalist. Null if every configuration failed.
  [[nodiscard]] const Measurement* best() const;
  // 0.03 if the pick takes 3% longer than the best. Empty if the pick failed.
  [[nodiscard]] std::optional<double> gap() const;
};

// Every configuration, fastest first.
std::string sweep_table(const Sweep& sweep);

// A line for each sweep with the pick beside the best, and then the mean gap.
std::string summary_table(const std::vector<Sweep>& sweeps);

Json sweep_json(const Sweep& sweep);

}  // namespace stepgemm
