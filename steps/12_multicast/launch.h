// Launching persistent clusters.
#pragma once

#include "steps/11_rasterization/launch.h"

namespace stepgemm {

// 1, and 2 if the tiles can pair up, unless the caller has pinned kClusterBlocks.
std::vector<int> cluster_sizes(const Shape& shape, int sm_count, const Constants& pinned,
                               const Tiling& tiling);

// The tiling that a configuration's kBlockM, kBlockN and kClusterBlocks name.
Tiling tiling_of(const Constants& constants);

// Sizes the grid: as many clusters as the SMs hold, but no more than there are `stacks` of tiles.
void make_persistent(Launch& launch, const Device& device, int cluster_blocks, int64_t stacks);

// Every tiling, alone and in clusters of two.
std::vector<Estimate> estimate_multicast(const Shape& shape, int sm_count, const Constants& pinned);

Launch plan_clusters(Device& device, const Gemm& gemm, KernelSource source, Selector selector);

}  // namespace stepgemm
