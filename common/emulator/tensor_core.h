// The arithmetic of one wgmma, bit for bit as an H100 does it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace emulator {

// One row of A or B: a wgmma consumes 32 bytes of K in either format.
using OperandRow = std::array<uint8_t, 32>;

constexpr int kSlabRows = 8;
// One column of eight rows of D.
using SlabColumn = std::array<float, kSlabRows>;

// d += a x b^T, with a column of d for each row of b.
void multiply_e4m3(std::span<const OperandRow, kSlabRows> a, std::span<const OperandRow> b,
                   std::span<SlabColumn> d);
void multiply_bf16(std::span<const OperandRow, kSlabRows> a, std::span<const OperandRow> b,
                   std::span<SlabColumn> d);

}  // namespace emulator
