// What came of running one step on one problem.
#pragma once

#include <optional>
#include <string>

#include "cli/counter_totals.h"
#include "common/numerics/check.h"
#include "common/numerics/problem.h"
#include "steps/step.h"

namespace stepgemm {

struct Outcome {
  Shape shape;
  // What STEP `auto` picked for this shape.
  const Step* selected = nullptr;
  // None after a kernel fault.
  std::optional<CheckResult> check = std::nullopt;
  std::string fault = {};
  // Of D's bits. It is computed only for JSON output.
  std::string digest = {};
  std::optional<CounterTotals> counters = std::nullopt;

  [[nodiscard]] bool passed() const { return check && check->passed(); }
  // Whole lines, or nothing if it passed.
  [[nodiscard]] std::string failure() const {
    return check ? describe_failure(*check) : "Kernel fault: " + fault + "\n";
  }
};

}  // namespace stepgemm
