// What a selector needs for a kernel that adds to D, with groups along K.
#pragma once

#include "steps/options/launch.h"

namespace stepgemm {

// The width of the boxes in which TMA adds FP32 sums.
constexpr int kSumBoxColumns = 32;

// Groups of equal length have as many tiles as one group that is as wide as all.
Shape as_one_group(const Shape& shape);

}  // namespace stepgemm
