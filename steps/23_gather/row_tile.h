// The table that route.cu writes, and from which both GEMMs take their tiles.
#pragma once

// Some rows of one expert, as many as a tile holds or fewer.
struct alignas(16) RowTile {
  int expert;
  int row;
  int rows;
};

// The table's first entry is no tile: its `rows` says how many follow.
constexpr int kFirstRowTile = 1;
