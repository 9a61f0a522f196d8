// A plain store does not say which swizzle its address was computed with. These checks find out
// where they can, and keep silent where they cannot.
#pragma once

#include <array>

#include "common/emulator/machine.h"

namespace emulator {

// The swizzle under which the rows of one matrix of a stmatrix are evenly spaced, given their
// shared offsets. Access::kUnknownSwizzle unless there is exactly one.
int swizzle_of_rows(const std::array<uint32_t, kSwizzleRows>& offsets);

// Follows the rows of a wgmma's operand back to the global memory that threads copied them from.
// The wrong swizzle makes a wgmma find the two chunks of some rows swapped, and those of others
// not.
class RowOrder {
 public:
  // The shared offsets of the next row's chunks, in the order in which the wgmma takes them.
  void check(const Thread& leader, int swizzle, uint32_t first, uint32_t second);

 private:
  bool has_straight_row_ = false;
  std::optional<uint32_t> swapped_chunk_;
};

}  // namespace emulator
