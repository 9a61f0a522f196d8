// The widths of tile that a kernel with ColumnScales can have.
#pragma once

#include "steps/09_jit/launch.h"

namespace stepgemm {

// One wgmma, or two equal ones, each a multiple of the 16 columns that stmatrix stores.
inline std::vector<int> all_widths() {
  return {16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256};
}

}  // namespace stepgemm
