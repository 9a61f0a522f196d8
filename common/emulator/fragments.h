// Matrices in the registers of a warp, as wgmma and mma.sync take them.
//
// A matrix is cut into patches of 8 rows, which are numbered down the rows first. Four lanes share
// each row of a patch. Of A or B, a lane holds 4 bytes of every patch, and of the sums 2 elements.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/emulator/hardware.h"
#include "common/emulator/tensor_core.h"

namespace emulator {

constexpr int kRowLanes = 4;

// The registers of each lane.
using Fragment = std::array<uint32_t*, kWarpLanes>;

struct PatchPlace {
  int row;
  int column;  // of an operand in words, and of the sums in pairs
};

constexpr PatchPlace place_in_patch(int patch, int lane, int rows) {
  const int patches_down = rows / kSlabRows;
  return {patch % patches_down * kSlabRows + lane / kRowLanes,
          patch / patches_down * kRowLanes + lane % kRowLanes};
}

// The first `row_bytes` of each row come from the registers, and the rest is zero.
void gather_operand(const Fragment& fragment, int row_bytes, std::span<OperandRow> rows);

// sums = a x b^T, plus what they held if `accumulates`.
void multiply_into(const Fragment& sums, const Arithmetic& arithmetic,
                   std::span<const OperandRow> a, std::span<const OperandRow> b, bool accumulates);

}  // namespace emulator
