// The selector of a kernel that has a B for each group.
#pragma once

#include <valarray>

#include "steps/13_overlap/launch.h"

namespace stepgemm {

// The configurations that could win, for groups of `shape`'s mean size. That mean is the only thing
// that a plan takes from the groups' rows, and only as a hint.
std::vector<Estimate> estimate_grouped(const Gemm& gemm, const Config& pinned);

// The time of `config` for each of some ways in which the groups may turn out, the same ways for
// every configuration. There is only one unless the counts are a guess.
std::valarray<double> likely_microseconds(const Gemm& gemm, const Config& config);

inline double mean(const std::valarray<double>& times) {
  return times.sum() / static_cast<double>(times.size());
}

// The most rows that a group is likely to have.
int64_t most_likely_rows(const Gemm& gemm);

}  // namespace stepgemm
