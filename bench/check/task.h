// All that a command needs of a step, whatever its work: its launches on a shape, and their checks.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/contender.h"
#include "common/files/tensor_input.h"
#include "common/numerics/check.h"
#include "common/numerics/test_data.h"

namespace stepgemm {

// A and B: generated, unless they come from files.
struct Inputs {
  Shape shape;  // as the step has arranged it
  DataKind data = DataKind::kScaled;
  uint64_t seed = 0;
  Activation activation = Activation::kNone;
  std::optional<TensorInput> a = std::nullopt;
  std::optional<TensorInput> b = std::nullopt;
};

struct Attempt {
  TraceTarget trace = {};
  int launches = 1;
  bool is_counted = false;  // the emulator's counters must then be those of Task::plan
  std::vector<OutputMatrix>* outputs = nullptr;  // if given, the result is added to these
};

struct Task {
  std::string name;  // "per token 250x656", or nothing if it is the step's only one
  // Null if the task has no one kernel that is its subject. A step's first task always has.
  std::function<Plan(Planner&)> plan;
  // Makes the inputs, launches and checks. Throws KernelFault, and InputError if it cannot compile.
  std::function<CheckResult(Device&, const Attempt&)> run;
};

// Makes no data yet. Throws InputError.
std::vector<Task> tasks_of(const Contender& contender, const Inputs& inputs);

}  // namespace stepgemm
