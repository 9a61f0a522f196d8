// A cluster is a few blocks that run at the same time and can reach each other's shared memory.
#pragma once

#include "common/ptx/target.cuh"

namespace ptx {

// This block's number within its cluster.
PTX_WRAPPER int cluster_ctarank() {
  int rank = 0;
  ON_GPU(asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank)));
  ON_EMULATOR(rank = emulator::cluster_ctarank());
  return rank;
}

// Waits for every live thread of the cluster. It is "relaxed": it publishes no ordinary store, only
// what fence_mbarrier_init has released. The default form would cost a GPU-wide memory barrier.
PTX_WRAPPER void cluster_sync_relaxed() {
  ON_GPU(asm volatile("barrier.cluster.arrive.relaxed;\n"
                      "barrier.cluster.wait;" ::: "memory"));
  ON_EMULATOR(emulator::cluster_sync_relaxed());
}

}  // namespace ptx
