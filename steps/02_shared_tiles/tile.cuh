// The part of D that a block works on.
#pragma once

#include "common/ptx/ptx.cuh"

// A tile's first row and first column in D.
struct Tile {
  int row;
  int column;
};

// The block's own tile, with tiles numbered row by row.
template <int kBlockM, int kBlockN>
__device__ Tile tile_of_block(int n) {
  const int block = static_cast<int>(blockIdx.x);
  const int tiles_across = ceil_div(n, kBlockN);
  return {block / tiles_across * kBlockM, block % tiles_across * kBlockN};
}

// The most that a thread moves with one instruction. K is a multiple of it, so a chunk of a row of
// A or B is either wholly inside the matrix or wholly outside.
constexpr int kChunkBytes = 16;

struct alignas(kChunkBytes) Chunk {
  uint8_t bytes[kChunkBytes];
};

// Zeros if the chunk is outside the matrix: they add nothing, so ragged edges need no other care.
__device__ inline Chunk load_chunk(const uint8_t* matrix, int rows, int k, int row, int column) {
  if (row >= rows || column >= k) return {};
  return *reinterpret_cast<const Chunk*>(matrix + int64_t{row} * k + column);
}
