// The launches that several of steps 22 to 24 have.
#pragma once

#include "steps/layer/builder.h"

namespace stepgemm {

// What the sort and the two GEMMs must agree on.
struct RowTiling {
  int block_m = 0;
  int64_t alignment = kRouteAlignment;

  [[nodiscard]] bool is_narrow() const { return block_m <= 64; }
};

// From the sizes alone: one plan must serve any routing.
RowTiling choose_row_tiling(LayerBuilder& builder);

// 23_gather/route.cu, for either of its two jobs or for both.
Plan plan_route(LayerBuilder& builder, const RowTiling& tiling, bool sorts, bool quantizes);

// The GEMMs on sorted routes. With a `split` of 1, the first is step 23's kernel.
Plan plan_first_gemm(LayerBuilder& builder, const RowTiling& tiling, int split = 1);
Plan plan_second_gemm(LayerBuilder& builder, const RowTiling& tiling, bool loads_early);

// The most tiles that the first GEMM can have.
int64_t most_gated_tiles(const Layer& layer, const RowTiling& tiling);

// The alternative to these two, which leaves a slice of products for each 128 of the width.
Plan plan_both_gemms(LayerBuilder& builder, const RowTiling& tiling);

Plan plan_weighted_sum(LayerBuilder& builder, int64_t slices = 1);

// Hidden, of 22_swiglu/hidden.cuh.
Parameter hidden_layer(const Workspace& workspace);

}  // namespace stepgemm
