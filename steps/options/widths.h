// The tiles from which any_width.cu chooses. Its selector and its launch read this file too.
#pragma once

constexpr int kMostWidths = 5;

// They fall from the widest in equal steps. A tile is one part if the registers allow it.
struct NthWidth {
  int block_m;
  int widest;
  int index;

  int step = widest > 128 ? 32 : 16;
  int block_n = widest - index * step;
  int parts = block_n <= (block_m <= 128 ? 192 : 128) ? 1 : 2;
};
