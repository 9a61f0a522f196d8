// A tile whose swizzle is chosen at run time.
#pragma once

#include "steps/03_wgmma/layout.cuh"

// A row is as wide as the swizzle. With none, which is a width of 0, it is as wide as the widest.
struct SwizzledTile {
  int width;

  [[nodiscard]] __device__ int row_bytes() const { return width == 0 ? kSwizzleBytes : width; }

  [[nodiscard]] __device__ int offset(int row, int byte) const {
    const int plain = row * row_bytes() + byte;
    if (width == 0) return plain;
    return width == 32 ? swizzle<32>(plain) : width == 64 ? swizzle<64>(plain) : swizzle(plain);
  }
};
