// Every block writes down the tiles that step 11's scheduler hands it.
#include "steps/11_rasterization/scheduler.cuh"

constexpr int kBlockM = 128;
constexpr int kBlockN = 128;
constexpr int kBandTiles = 16;
constexpr int kClusterBlocks = 1;

struct Visit : Tile {
  int block;
  int wave;
};

extern "C" __global__ void probe(Visit* visits, int m, int n) {
  TileScheduler<kBlockM, kBlockN, kBandTiles, kClusterBlocks> scheduler(m, n);
  const int block = static_cast<int>(blockIdx.x);
  int wave = 0;
  for (Tile tile; scheduler.next(tile); ++wave) {
    visits[wave * gridDim.x + block] = {tile, block, wave};
  }
}
