// The tiles of groups along K, in the order of their numbers.
#include "steps/18_weight_gradient/k_groups.cuh"

constexpr int kBlockM = 128;
constexpr int kBlockN = 128;
constexpr int kBandTiles = 16;

extern "C" __global__ void probe(GroupTile* tiles, const int* group_ks, int groups, int m, int n,
                                 int k) {
  KGroupScheduler<kBlockM, kBlockN, kBandTiles, 1> scheduler(m, n, k, group_ks, groups);
  for (GroupTile tile; scheduler.next(tile);) *tiles++ = tile;
}
