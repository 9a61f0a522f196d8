// The runs of columns in a row of tiles, and the scale of B that each is promoted with.
#include "steps/11_rasterization/scheduler.cuh"

constexpr int kBlockN = 112;
constexpr int kRun = ColumnScales<kBlockN>::kRun;

struct Run {
  int tile_column;
  int column;
  int columns;
  int scale_block;
};

// Scale j of `b_scales` has the value j.
extern "C" __global__ void probe(Run* runs, const float* b_scales, int n) {
  TileScheduler<kWgmmaM, kBlockN, 1> scheduler(kWgmmaM, n);
  for (Tile tile; scheduler.next(tile);) {
    for (int run = 0; run < ColumnScales<kBlockN>::kRuns; ++run) {
      const int column = tile.column + run * kRun;
      const float scale = load_b_scale(b_scales, n, 1, column, 0);
      *runs++ = {tile.column, column, kRun, static_cast<int>(scale)};
    }
  }
}
