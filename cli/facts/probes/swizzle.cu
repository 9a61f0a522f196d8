// Where each chunk of one pattern of the swizzle is kept.
#include "cli/facts/probes/swizzled.cuh"

struct Place {
  int row;
  int chunk;
  int offset;
};

extern "C" __global__ void probe(Place* places, SwizzledTile tile) {
  for (int row = 0; row < kSwizzleRows; ++row) {
    for (int chunk = 0; chunk < tile.row_bytes() / kChunkBytes; ++chunk) {
      *places++ = {row, chunk, tile.offset(row, chunk * kChunkBytes)};
    }
  }
}
