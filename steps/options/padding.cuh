// A chore for the main loop's spare warp: zeros for the padding of contiguous groups. A consumer
// stores its 16 rows if any of them is a group's. All other rows of padding are cleared here.
#pragma once

#include "steps/options/output.cuh"
#include "steps/options/prefix_sums.cuh"

// kAlignment is 0 if the table names each row's group, and not each group's end.
template <int kN, int kOutputBytes, int kAlignment>
struct ClearPadding {
  PlainOutput<kN, kOutputBytes, 0> d;
  const int* table;
  int groups;

  __device__ void operator()(int lane) const {
    ptx::griddepcontrol_wait();
    const int block = static_cast<int>(blockIdx.x);
    const int blocks = static_cast<int>(gridDim.x);
    if constexpr (kAlignment == 0) {
      for (int slab = block; slab < ceil_div(d.rows, kWarpRows); slab += blocks) {
        const int row = slab * kWarpRows;
        if (table[row] < 0 || table[row] >= groups) clear(row, min(row + kWarpRows, d.rows), lane);
      }
    } else {
      GroupRows<kAlignment> rows;
      for (int group = 0; group < groups; ++group) {
        rows.move_on(table[group], d.rows);
        const int stored = ceil_div(rows.end, kWarpRows) * kWarpRows;
        if (group % blocks == block) clear(stored, rows.padded_end(d.rows), lane);
      }
    }
  }

  __device__ void clear(int first_row, int end_row, int lane) const {
    const int chunks = d.n / (kChunkBytes / kOutputBytes);
#pragma unroll 1
    for (int row = first_row; row < end_row; ++row) {
      auto* to = static_cast<Chunk*>(d.values) +
                 int64_t{row} * (d.row_stride / (kChunkBytes / kOutputBytes));
#pragma unroll 4
      for (int chunk = lane; chunk < chunks; chunk += kWarpThreads) to[chunk] = {};
    }
  }
};
