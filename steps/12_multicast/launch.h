// Launching persistent clusters.
#pragma once

#include "steps/11_rasterization/launch.h"

namespace stepgemm {

// 1, and 2 if the tiles can pair up, unless the caller has pinned the size.
std::vector<int> cluster_sizes(const Gemm& gemm, const Config& pinned, const Tiling& tiling);

inline Tiling tiling_of(const Config& config) {
  return {config.block_m, config.block_n, config.cluster_blocks, config.parts};
}

// Each of these tilings, alone and in clusters of two.
std::vector<Estimate> estimate_clusters(const Gemm& gemm, const Config& pinned,
                                        const std::vector<Tiling>& tilings);

// A cluster takes a stack of tiles at a time, one above the other. So many stacks cover a D.
int64_t count_stacks(const Shape& shape, const Kernel& kernel);

// The grid: as many clusters as the SMs hold, but no more than there are `stacks`.
int64_t persistent_blocks(int sm_count, int cluster_blocks, int64_t stacks);

}  // namespace stepgemm
