// A cluster is a few blocks that run at the same time and can reach each other's shared memory.
#pragma once

#include "common/ptx/mbarrier.cuh"

namespace ptx {

// This block's number within its cluster.
PTX_WRAPPER int cluster_ctarank() {
  int rank = 0;
  ON_GPU(asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank)));
  ON_EMULATOR(rank = emulator::cluster_ctarank());
  return rank;
}

// Waits for every live thread of the cluster, and publishes their stores. It costs a GPU-wide
// memory barrier.
PTX_WRAPPER void cluster_sync() {
  TRACE(kWaitBarrier);
  ON_GPU(asm volatile("barrier.cluster.arrive.release;\n"
                      "barrier.cluster.wait.acquire;" ::: "memory"));
  ON_EMULATOR(emulator::cluster_sync());
  TRACE(kOther);
}

// Waits for every live thread of the cluster, without a memory barrier. It is "relaxed": it
// publishes no ordinary store, only what fence_mbarrier_init has released.
PTX_WRAPPER void cluster_sync_relaxed() {
  TRACE(kWaitBarrier);
  ON_GPU(asm volatile("barrier.cluster.arrive.relaxed;\n"
                      "barrier.cluster.wait;" ::: "memory"));
  ON_EMULATOR(emulator::cluster_sync_relaxed());
  TRACE(kOther);
}

// Starts storing 16 aligned bytes in block `rank`, which may be this one, and credits that block's
// barrier with them. Both addresses are given as in this block. The cluster needs several blocks.
PTX_WRAPPER void st_async(void* local_address, Mbarrier& local_barrier, int rank, float x, float y,
                          float z, float w) {
  TRACE(kStore);
  ON_GPU(asm volatile("{ .reg .b32 address, barrier_address;\n"
                      "  mapa.shared::cluster.u32 address, %0, %2;\n"
                      "  mapa.shared::cluster.u32 barrier_address, %1, %2;\n"
                      "  st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
                      " [address], {%3, %4, %5, %6}, [barrier_address]; }"
                      :: "r"(shared_address(local_address)), "r"(shared_address(&local_barrier)),
                         "r"(rank), "f"(x), "f"(y), "f"(z), "f"(w) : "memory"));
  ON_EMULATOR(emulator::st_async(local_address, &local_barrier, rank, x, y, z, w));
}

}  // namespace ptx
