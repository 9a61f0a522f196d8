// Chooses the step and the configuration for a multiplication.
//
// Left alone, the selector would have another kernel compiled for nearly every M. So each N and K
// gets a short menu, of the kernels that together serve all M best, and a call chooses from that.
#pragma once

#include "steps/step.h"

namespace stepgemm::library {

// The most kernels that calls which differ only in their rows can need.
constexpr int kMostKernels = 24;

struct Choice {
  const Step* step = nullptr;
  Config config;

  bool operator==(const Choice&) const = default;
};

// Any thread may call it.
Choice choose_kernel(Gemm gemm);

}  // namespace stepgemm::library
