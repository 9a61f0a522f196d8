// The arithmetic of one tensor-core instruction, bit for bit as an H100 does it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace emulator {

enum class InputFormat : uint8_t { kE4m3, kE5m2, kS8, kU8, kF16, kBf16, kTf32 };
enum class SumFormat : uint8_t { kF32, kF16, kS32, kSaturatedS32 };

constexpr int bytes_of(InputFormat format) {
  return format == InputFormat::kTf32 ? 4 : format >= InputFormat::kF16 ? 2 : 1;
}

struct Arithmetic {
  InputFormat a = InputFormat::kE4m3;
  InputFormat b = a;
  SumFormat sum = SumFormat::kF32;
  bool negates = false;  // the products

  bool operator==(const Arithmetic&) const = default;
};

// One row of A or B: an instruction consumes up to 32 bytes of K, in any format.
using OperandRow = std::array<uint8_t, 32>;

constexpr int kSlabRows = 8;
// The bits of one column of eight rows of D.
using SlabColumn = std::array<uint32_t, kSlabRows>;

// d += a x b^T, with a column of d for each row of b.
void multiply_slab(const Arithmetic& arithmetic, std::span<const OperandRow, kSlabRows> a,
                   std::span<const OperandRow> b, std::span<SlabColumn> d);

}  // namespace emulator
