// Checks the tensors and options of a multiplication, and puts it in the steps' terms. Call these
// within as_bad_argument.
#pragma once

#include <optional>

#include "library/call.h"
#include "steps/gemm.h"

namespace stepgemm::library {

// Empty if there is nothing to do. It has no strides and no SMs yet. Only the card knows the sizes
// of groups, so Shape::groups holds a guess.
std::optional<Gemm> describe(const Problem& problem, const Options& options,
                             const Variant& variant);

struct Multiplication {
  std::optional<Gemm> gemm;
  int64_t launches = 1;  // or one for each matrix of a batch whose matrices are not stacked
};

Multiplication read_multiplication(const Call& call);

}  // namespace stepgemm::library
