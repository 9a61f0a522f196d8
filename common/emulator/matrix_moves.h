// ldmatrix and stmatrix, which move 8x8 matrices of 16-bit elements between a warp's registers and
// shared memory.
#pragma once

#include <array>

#include "common/emulator/machine.h"

namespace emulator {

struct MatrixMove {
  void* row;  // that this lane points at
  std::array<uint32_t, 4> registers;
  int matrices = 4;
  bool transposes = false;
};

void load_matrices(Thread& thread, MatrixMove& move);
void store_matrices(Thread& thread, MatrixMove move);

}  // namespace emulator
