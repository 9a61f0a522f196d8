// A counting sort of the routes by expert. Route r is choice r % kTop of token r / kTop.
#pragma once

#include "common/ptx/ptx.cuh"
#include "steps/23_gather/row_tile.h"

struct SortedRoutes {
  int* places;   // each route's row, or -1 if its expert is elsewhere
  int* sources;  // each row's token
  int* ends;     // the row after each expert's last
  RowTile* tiles;
};

// Several blocks share the routes without a word. Each counts all of them, those before its own
// share apart, and so knows the rows that its share will fill.
template <int kExperts, int kTop, int kBlockM, int kAlignment, int kThreads>
struct Sorter {
  int earlier[kExperts];  // at first a count, and then the next free row
  int others[kExperts];

  static __device__ bool is_here(auto id) { return id >= 0 && id < kExperts; }

  __device__ void sort(const auto* ids, int routes, int sorters, SortedRoutes sorted) {
    constexpr int kLoads = 8;  // in flight at once
    const int thread = static_cast<int>(threadIdx.x);
    const int share = ceil_div(routes, sorters);
    const int first = static_cast<int>(blockIdx.x) * share;
    for (int expert = thread; expert < kExperts; expert += kThreads) {
      earlier[expert] = others[expert] = 0;
    }
    __syncthreads();
    ptx::griddepcontrol_wait();
    for (int lap = thread; lap < routes; lap += kLoads * kThreads) {
      int experts[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        const auto id = ids[min(lap + i * kThreads, routes - 1)];
        experts[i] = is_here(id) && lap + i * kThreads < routes ? static_cast<int>(id) : -1;
      }
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        int* const counts = lap + i * kThreads < first ? earlier : others;
        if (experts[i] >= 0) atomicAdd(&counts[experts[i]], 1);
      }
    }
    __syncthreads();
    if (thread < kWarpThreads) lay_out(sorted, thread);
    __syncthreads();

    // The order of an expert's rows depends on the race for them, but no row's result does.
    for (int route = first + thread; route < min(first + share, routes); route += kThreads) {
      const int place = is_here(ids[route]) ? atomicAdd(&earlier[ids[route]], 1) : -1;
      sorted.places[route] = place;
      if (place >= 0) sorted.sources[place] = route / kTop;
    }
  }

  // The sum of the values in all lanes before this one.
  static __device__ int sum_before(int value, int lane) {
    int sum = value;
#pragma unroll
    for (int distance = 1; distance < kWarpThreads; distance *= 2) {
      const int other = ptx::shfl_up(sum, distance);
      if (lane >= distance) sum += other;
    }
    return sum - value;
  }

  // Each lane gives a run of experts their rows and their tiles. Only block 0 writes the tables.
  __device__ void lay_out(SortedRoutes sorted, int lane) {
    constexpr int kRun = ceil_div(kExperts, kWarpThreads);
    const int end = min((lane + 1) * kRun, kExperts);
    int row = 0;
    int tile = 0;
    for (int expert = lane * kRun; expert < end; ++expert) {
      row += ceil_div(earlier[expert] + others[expert], kAlignment) * kAlignment;
      tile += ceil_div(earlier[expert] + others[expert], kBlockM);
    }
    row = sum_before(row, lane);
    tile = sum_before(tile, lane);
    for (int expert = lane * kRun; expert < end; ++expert) {
      const int rows = earlier[expert] + others[expert];
      earlier[expert] += row;
      if (blockIdx.x == 0) sorted.ends[expert] = row + rows;
      for (int done = 0; blockIdx.x == 0 && done < rows; done += kBlockM) {
        sorted.tiles[kFirstRowTile + tile++] = {expert, row + done, min(rows - done, kBlockM)};
      }
      row += ceil_div(rows, kAlignment) * kAlignment;
    }
    if (blockIdx.x == 0 && lane == kWarpThreads - 1) sorted.tiles[0].rows = tile;
  }
};
