// One of the three layouts of rows, chosen by a number that the launch can set.
#pragma once

#include "steps/14_grouped_contiguous/dense.cuh"
#include "steps/15_grouped_masked/masked.cuh"

template <int kIndex, typename First, typename... Others>
struct Nth : Nth<kIndex - 1, Others...> {};
template <typename First, typename... Others>
struct Nth<0, First, Others...> {
  using Type = First;
};

// 0 is dense, 1 contiguous and 2 masked. Given the tiling by value, nvcc 13.0 writes host code
// that does not compile.
template <int kLayout, const Tiling& kTiling, typename Shape>
using AnyLayout = typename Nth<kLayout, Dense<kTiling, Shape>, Contiguous<kTiling, Shape>,
                               Masked<kTiling, Shape>>::Type;
