// An epilogue that replaces each negative sum with 0, and passes the sums on to another.
#pragma once

#include "steps/14_grouped_contiguous/main_loop.cuh"

template <typename Next>
struct WithRelu : Next {
  using Next::Next;

  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    // With a range-for, the compiler would move the sums to memory. fmaxf would turn a NaN into 0.
#pragma unroll
    for (int i = 0; i < kRegisters; ++i) sum[i] = sum[i] < 0 ? 0 : sum[i];
    Next::take(sum, job, column);
  }
};
