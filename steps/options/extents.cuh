// M, N and K, each either a constant of the kernel or one of its arguments.
#pragma once

#include "common/ptx/target.cuh"

// In place of a constant's value: the kernel serves any, and reads it from its argument.
constexpr int kArgument = 0;

// An int that the compiler knows, unless kValue is kArgument.
template <int kValue>
struct Extent {
  int argument;

  __device__ operator int() const { return kValue == kArgument ? argument : kValue; }
};

template <int kM, int kN, int kK, int kBlockK>
struct Extents {
  static constexpr int kRows = kM;
  static constexpr int kColumns = kN;

  Extent<kM> m;
  Extent<kN> n;
  Extent<kK> k;

  [[nodiscard]] __device__ int k_blocks() const { return ceil_div(k, kBlockK); }
};
