// What the quantizers share: a 16-byte load, a scale, and the division by it.
#pragma once

#include "common/ptx/ptx.cuh"

constexpr int kChunkBytes = 16;
constexpr int kFractionBits = 23;
constexpr uint32_t kFractionMask = (1U << kFractionBits) - 1;

// The result of one load: 8 values in BF16 or FP16, or 4 in FP32.
template <int kValueBytes, bool kIsFp16 = false>
struct Chunk {
  static_assert(kValueBytes == 2 || kValueBytes == 4, "a value has 16 or 32 bits");
  static constexpr int kValues = kChunkBytes / kValueBytes;

  uint32_t words[4];

  __device__ float operator[](int i) const {
    if constexpr (kValueBytes == 4) return __uint_as_float(words[i]);
    if constexpr (kIsFp16) return ptx::cvt_f32_f16(words[i / 2] >> i % 2 * 16);
    // BF16 is the upper half of an FP32.
    return __uint_as_float(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xFFFF'0000);
  }

  __device__ float amax(float so_far = 0) const {
#pragma unroll
    for (int i = 0; i < kValues; ++i) so_far = ptx::max_abs(so_far, (*this)[i]);
    return so_far;
  }
};

// Loads chunks that lie below each other, all before the first is used. Outside the matrix they are
// zeros, which change no maximum. A row begins `stride` values after the one above it.
template <int kHints, int kValueBytes, bool kIsFp16, int kCount>
__device__ void load_rows(Chunk<kValueBytes, kIsFp16> (&chunks)[kCount], const uint8_t* matrix,
                          int64_t stride, int rows, int columns, int row, int column) {
  const int64_t row_bytes = stride * kValueBytes;
  const uint8_t* address = matrix + row * row_bytes + int64_t{column} * kValueBytes;
  const int inside = column < columns ? rows - row : 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i, address += row_bytes) {
    const uint4 data = i < inside ? ptx::ld_global<kHints>(address) : uint4{};
    chunks[i] = {data.x, data.y, data.z, data.w};
  }
}

// The same for a kernel that takes no stride, and so only rows without gaps.
template <int kHints, typename Chunks>
__device__ void load_rows(Chunks& chunks, const uint8_t* matrix, int rows, int columns, int row,
                          int column) {
  load_rows<kHints>(chunks, matrix, columns, rows, columns, row, column);
}

// The maximum among the lanes whose numbers differ only in the bits kFirst, 2 * kFirst, ... < kEnd.
template <int kFirst, int kEnd>
__device__ float max_of_lanes(float amax) {
#pragma unroll
  for (int bit = kFirst; bit < kEnd; bit *= 2) amax = fmaxf(amax, ptx::shfl_xor(amax, bit));
  return amax;
}

__device__ inline float scale_for(float amax, bool power_of_two) {
  constexpr float kMinAmax = 1e-4F;  // keeps the scale of zeros above zero
  constexpr float kE4m3Max = 448;
  const float scale = fmaxf(amax, kMinAmax) / kE4m3Max;
  if (!power_of_two) return scale;
  // Upwards, so that no value overflows: any fraction carries into the exponent.
  return __uint_as_float((__float_as_uint(scale) + kFractionMask) & ~kFractionMask);
}

// Divides many values by one scale, in three instructions each.
class Divider {
 public:
  __device__ explicit Divider(float scale)
      : reciprocal_(1 / scale), scale_(fminf(scale, kLargest)) {}

  // The product alone can be off by its last bit, and cross a tie between two E4M3 values. With the
  // signs placed like this, -0 stays -0.
  __device__ float operator()(float value) const {
    const float estimate = value * reciprocal_;
    const float excess = fmaf(estimate, scale_, -value);
    return fmaf(excess, -reciprocal_, estimate);
  }

  // That of the lane whose number is this one's XOR `mask`.
  __device__ Divider of_lane(int mask) const {
    Divider other = *this;
    other.reciprocal_ = ptx::shfl_xor(reciprocal_, mask);
    other.scale_ = ptx::shfl_xor(scale_, mask);
    return other;
  }

  // Four E4M3 values, from values[first] on.
  template <typename Values>
  __device__ uint32_t encode(const Values& values, int first) const {
    const auto pair = [&](int i) -> uint32_t {
      return ptx::cvt_e4m3x2((*this)(values[i]), (*this)(values[i + 1]));
    };
    return pair(first) | pair(first + 2) << 16;
  }

 private:
  // It stands in for an infinite scale, which would make the excess 0 * infinity.
  static constexpr float kLargest = 0x1.FFFFFEp127F;

  float reciprocal_;
  float scale_;
};

template <typename Input>
__device__ void store_chunk(uint8_t* to, const Input& chunk, const Divider& divider) {
  if constexpr (Input::kValues == sizeof(uint2)) {
    *reinterpret_cast<uint2*>(to) = make_uint2(divider.encode(chunk, 0), divider.encode(chunk, 4));
  } else {
    *reinterpret_cast<uint32_t*>(to) = divider.encode(chunk, 0);
  }
}
