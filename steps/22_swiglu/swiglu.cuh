// SwiGLU inside the main loop. A tile's first part multiplies 128 gate rows of the weights, and its
// second part the 128 up rows that belong to them. So a thread has both factors of its values.
#pragma once

#include "steps/07_promotion/promotion.cuh"
#include "steps/14_grouped_contiguous/main_loop.cuh"
#include "steps/22_swiglu/silu.cuh"

constexpr int kGatedColumns = 2 * kScaleBlock;

// Stands for the map of B. The loop sees gate and up rows take turns, and nothing is moved:
//
//     as the loop counts them    | gate 0 | up 0   | gate 1 | up 1   |
//     as a checkpoint has them   | gate 0 | gate 1 | up 0   | up 1   |
template <int kWidth>
struct GateAndUp {
  static_assert(kWidth % kScaleBlock == 0, "the up rows begin where a block of scales does");

  const ptx::TensorMap& map;  // with boxes of 128 rows

  static __device__ int stored_row(uint32_t row) {
    const uint32_t in_group = row % (2 * kWidth);
    const uint32_t part = in_group / kScaleBlock % 2;
    return row - in_group + part * kWidth + in_group / kGatedColumns * kScaleBlock;
  }

  friend __device__ void prefetch_tensormap(const GateAndUp& b) { ptx::prefetch_tensormap(b.map); }
  friend __device__ void tma_load(OperandTile<kGatedColumns>* tile, const GateAndUp& b, int k,
                                  int row, ptx::Mbarrier& full) {
    const int gate = stored_row(row);
    ptx::tma_load(tile->bytes, b.map, k, gate, full);
    ptx::tma_load(&tile->bytes[kScaleBlock * kSwizzleBytes], b.map, k, gate + kWidth, full);
  }
  // In a cluster of two, one block loads the gate rows for both, and the other the up rows.
  friend __device__ void tma_load_multicast(void* slice, const GateAndUp& b, int k, int row,
                                            ptx::Mbarrier& full, uint16_t ranks) {
    ptx::tma_load_multicast(slice, b.map, k, stored_row(row), full, ranks);
  }
};

// Wraps an epilogue, which then gets a tile of half the width. The gate is finished one wgmma
// before the other part, and is activated where it lies while that wgmma runs.
template <typename Next>
struct SwiGlu : Next {
  using Next::Next;

  template <int kRegisters>
  __device__ void take(float (&sum)[kRegisters], Job job, int column) {
    // Without a branch around it, ptxas would move the activation out from under that wgmma.
    if (!Next::has_rows(job)) return;
    if (column == 0) {
#pragma unroll
      for (int i = 0; i < kRegisters; ++i) sum[i] = silu(sum[i]);
    } else {
      job.column /= 2;
      Next::take(sum, job, 0);
    }
  }
};

// Wraps a recipe. That holds its last part back until the next job, which needs the first part's
// registers. So the two are multiplied now.
template <typename Recipe>
struct Gated : Recipe {
  static_assert(Recipe::kParts == 2, "one part is the gate, and the other is what it gates");

  __device__ void multiply(auto& consumer, Job job, Job previous, auto& epilogue) {
    Recipe::multiply(consumer, job, previous, epilogue);
    auto& [gate, up] = this->sum;
#pragma unroll
    for (int i = 0; i < int{sizeof(up) / sizeof(float)}; ++i) up[i] *= gate[i];
    ptx::pin_registers(up);
  }
};
