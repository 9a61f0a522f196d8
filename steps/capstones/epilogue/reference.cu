// The check gives this the exact sums, and compares your GEMM's D with what it makes of them.
#include "kernel.cu"

extern "C" __global__ void reference(float* sums, int n) {
  const int row = static_cast<int>(blockIdx.x);
  for (int column = 0; column < n; ++column) {
    sums[row * n + column] = epilogue(sums[row * n + column], row, column);
  }
}
