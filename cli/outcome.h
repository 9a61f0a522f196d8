// What came of running one task of a step.
#pragma once

#include <optional>
#include <string>

#include "bench/check/task.h"
#include "cli/counter_totals.h"

namespace stepgemm {

struct Outcome {
  Shape shape;
  std::string task = {};
  // What STEP `auto` picked for this shape.
  const Step* selected = nullptr;
  // None after a kernel fault.
  std::optional<CheckResult> check = std::nullopt;
  std::string fault = {};
  // Of the result's bits. It is computed only for JSON output.
  std::string digest = {};
  std::optional<CounterTotals> counters = std::nullopt;

  [[nodiscard]] bool passed() const { return check && check->passed(); }
  // Whole lines, or nothing if it passed.
  [[nodiscard]] std::string failure() const {
    return check ? describe_failure(*check) : "Kernel fault: " + fault + "\n";
  }
};

// Runs the task, and keeps a kernel's fault as its outcome.
inline Outcome outcome_of(Device& device, const Task& task, const Shape& shape,
                          const Attempt& attempt = {}) {
  try {
    return {.shape = shape, .task = task.name, .check = task.run(device, attempt)};
  } catch (const KernelFault& fault) {
    return {.shape = shape, .task = task.name, .fault = fault.what()};
  }
}

// After a fault, a GPU runs nothing more for this process.
inline bool ends_the_run(const Device& device, const Outcome& outcome) {
  return !outcome.check && device.kind() == DeviceKind::kGpu;
}

}  // namespace stepgemm
