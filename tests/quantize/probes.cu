// Kernels that try single pieces of step 20 on every input that matters.
#include "steps/20_quantize/cast.cuh"

// Thread i converts the BF16 value with the bits i, in both halves of the instruction.
extern "C" __global__ void convert(uint16_t* pairs) {
  const uint32_t bits = blockIdx.x * blockDim.x + threadIdx.x;
  pairs[bits] = ptx::cvt_e4m3x2(__uint_as_float(bits << 16), __uint_as_float(~bits << 16));
}

// A quotient that is off by its last bit changes an E4M3 value only beside a tie, and every tie is
// a power of two times 1 + j/16. This tries every fraction of the scale, with the five values
// around each tie. Each thread counts the corrected quotients that are wrong, and the uncorrected
// ones.
extern "C" __global__ void divide(int2* wrong) {
  const uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t threads = gridDim.x * blockDim.x;
  int corrected = 0;
  int uncorrected = 0;
  for (uint32_t fraction = thread; fraction <= kFractionMask; fraction += threads) {
    const float scale = __uint_as_float(__float_as_uint(1) | fraction);
    const float reciprocal = 1 / scale;
    for (int j = 0; j < 16; ++j) {
      for (int step = -2; step <= 2; ++step) {
        const float value = __int_as_float(__float_as_int((1 + j / 16.0F) * scale) + step);
        corrected += Divider(scale)(value) != value / scale;
        uncorrected += value * reciprocal != value / scale;
      }
    }
  }
  wrong[thread] = make_int2(corrected, uncorrected);
}
