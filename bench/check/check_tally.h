// What the check kernel and its launch both know. NVRTC reads this too, so it has no <cstdint>.
#pragma once

#include "common/numerics/tolerance.h"

namespace stepgemm {

// Where the scale of a row's K block lies. Per tensor, both strides are 0.
struct ScaleStrides {
  long block;  // from one block of rows to the next
  long k_block;
  long block_rows;
};

// How often the product was added to an FP32 D, or 0 if D is BF16.
struct Additions {
  long count;
  long first_index;  // of the group's first element in all of D
};

// The findings in one part of D. All zeros is the tally of nothing.
struct Tally {
  double squared_error;
  double squared_reference;
  long wrong_elements;
  // The first of those in row-major order.
  long index;
  double actual;
  double expected;
  double bound;

  STEPGEMM_ANYWHERE void add(const Tally& other) {
    if (other.wrong_elements != 0 && (wrong_elements == 0 || other.index < index)) {
      index = other.index;
      actual = other.actual;
      expected = other.expected;
      bound = other.bound;
    }
    wrong_elements += other.wrong_elements;
    squared_error += other.squared_error;
    squared_reference += other.squared_reference;
  }
};

}  // namespace stepgemm
