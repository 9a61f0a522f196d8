// The height of the scheduler's bands.
#pragma once

#include "steps/10_unaligned_blocks/launch.h"

namespace stepgemm {

// An even number of tiles.
int band_tiles(const Shape& shape, int64_t block_m);

}  // namespace stepgemm
