#include <cuda_fp8.h>
#include <gtest/gtest.h>

#include "common/numerics/formats.h"

namespace stepgemm {
namespace {

TEST(CudaFp8, AgreesOnEveryBf16Value) {
  for (int bits = 0; bits <= UINT16_MAX; ++bits) {
    const __nv_bfloat16_raw raw = {static_cast<uint16_t>(bits)};
    ASSERT_EQ(float_to_e4m3(bf16_to_float(raw.x)),
              __nv_cvt_bfloat16raw_to_fp8(raw, __NV_SATFINITE, __NV_E4M3))
        << bits;
  }
}

}  // namespace
}  // namespace stepgemm
