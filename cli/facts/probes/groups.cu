// The tiles of the two layouts of groups of rows, in the order of their numbers.
#include "steps/15_grouped_masked/masked.cuh"

constexpr int kBlockM = 128;
constexpr int kBlockN = 128;
constexpr int kBandTiles = 16;

struct Work : Tile {
  int group;
  int rows;
};

template <typename Layout>
__device__ void walk(Work* work, Layout layout) {
  for (uint32_t number = 0; layout.has(number); ++number) {
    const GroupTile tile = layout.tile(number);
    if (tile.rows > 0) *work++ = {{tile.row, tile.column}, tile.group, tile.rows};
  }
}

// `table` holds each group's count if `masked`, and else each row's group.
extern "C" __global__ void probe(Work* work, const int* table, int groups, int m, int n,
                                 bool masked) {
  if (masked) {
    walk(work, MaskedLayout<kArgument, kBlockM, kBlockN, kBandTiles>(table, groups, m, {n}));
  } else {
    walk(work, ContiguousLayout<kArgument, kBlockM, kBlockN, kBandTiles>{table, groups, m, {{n}}});
  }
}
