// How a wgmma finds an operand in shared memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "common/emulator/hardware.h"

namespace emulator {

// A shared-memory descriptor, in bytes.
struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)),
        leading_offset(field(bits, 16)),
        stride_offset(field(bits, 32)),
        base_offset((bits >> 49 & (kSwizzleRows - 1)) * kBankRowBytes),
        swizzle(std::array{0, 128, 64, 32}[bits >> 62]) {}

  static constexpr uint64_t kFieldMask = 0x3FFF;
  static constexpr uint64_t kKnownBits =
      kFieldMask | kFieldMask << 16 | kFieldMask << 32 | uint64_t{3} << 62;
  static uint32_t field(uint64_t bits, int shift) {
    return (bits >> shift & kFieldMask) * kChunkBytes;
  }

  // The offset in the block's buffer of the chunk that holds byte `k` of `row`.
  [[nodiscard]] int64_t chunk(int row, int k) const {
    const uint32_t group = row / kSwizzleRows * stride_offset;
    return swizzle == 0
               ? at(group + row % kSwizzleRows * kChunkBytes + k / kChunkBytes * leading_offset)
               : at(group + row % kSwizzleRows * swizzle + k);
  }

  // The same in a transposed tile, for element `k` of the 8 rows from `row` on.
  [[nodiscard]] int64_t transposed_chunk(int row, int k) const {
    const uint32_t across = row * sizeof(uint16_t);
    const uint32_t width = std::max<uint32_t>(swizzle, kChunkBytes);
    const auto [to_next_rows, to_next_k] = swizzle == 0 ? std::pair(stride_offset, leading_offset)
                                                        : std::pair(leading_offset, stride_offset);
    return at(across / width * to_next_rows + across % width + k / kSwizzleRows * to_next_k +
              k % kSwizzleRows * width);
  }

  [[nodiscard]] int64_t at(uint32_t unswizzled) const {
    return int64_t{swizzled(start + unswizzled - base_offset, swizzle) + base_offset} -
           kSharedStart;
  }

  uint32_t start;
  uint32_t leading_offset;
  uint32_t stride_offset;
  uint32_t base_offset;  // where the swizzle's pattern starts
  uint32_t swizzle;
};

}  // namespace emulator
