// ptxas fuses a mul and an add that name no rounding into one fma, which changes the last bit. It
// does so if all that use the product are such additions, with no branch or label in between.
#pragma once

#include <map>

#include "common/emulator/from_ptx/syntax.h"

namespace emulator::from_ptx {

struct Contraction {
  const Statement* mul;
  size_t operand;  // of the addition, that holds the product
  bool is_negated;
};

// For each add or sub that is fused.
std::map<const Statement*, Contraction> find_contractions(const Function& function);

}  // namespace emulator::from_ptx
