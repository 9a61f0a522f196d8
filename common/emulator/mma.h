// mma.sync: a small product of matrices that are all in one warp's registers.
#pragma once

#include <array>

#include "common/emulator/machine.h"

namespace emulator {

struct MatrixShape {
  int m;
  int n;
  int k;
};

struct Mma {
  MatrixShape shape;
  Arithmetic arithmetic;
  bool is_wmma = false;

  [[nodiscard]] int row_bytes() const { return shape.k * bytes_of(arithmetic.a); }
};

// Of one lane, laid out as fragments.h says.
struct MmaRegisters {
  static constexpr size_t kMost = 8;

  std::array<uint32_t, kMost> a;
  std::array<uint32_t, kMost> b;
  std::array<uint32_t, kMost> sums;
};

bool is_modelled(const Mma& mma);
void run_mma(Thread& thread, const Mma& mma, MmaRegisters& registers);

}  // namespace emulator
