// Inputs of the kinds that have broken other FP8 GEMMs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/contender.h"
#include "common/numerics/problem.h"

namespace stepgemm {

Operands scaled_data(const Shape& shape, Recipe recipe);

// A constant that is pinned in each kernel which declares it and mentions `feature`.
struct Pin {
  std::string feature;
  std::string name;
  int value = 0;
};

struct HardCase {
  std::string name;
  Shape shape;
  // A step plans by the number of SMs, and its plan may decide the order of sums. Every Hopper card
  // has this many, so the bits do not depend on the card. 0 means all of them.
  int sms = 16;
  Operands (*operands)(const Shape& shape, Recipe recipe) = scaled_data;
  std::optional<Pin> pin = std::nullopt;
  Constants constants = {};

  // A dense case is for every step, and a grouped one for those with its layout.
  [[nodiscard]] bool is_for(const Step& step) const {
    return shape.layout == Layout::kDense || shape.layout == step.layout ||
           (step.any_layout && shape.layout != Layout::kAlongK);
  }
  [[nodiscard]] Contender contender(const Step& step) const;
};

// For the emulator and the GPU alike.
const std::vector<HardCase>& small_cases();

// For the GPU alone. Most have a small case of the same kind.
const std::vector<HardCase>& large_cases();

}  // namespace stepgemm
