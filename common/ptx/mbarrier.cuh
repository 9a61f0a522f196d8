// An mbarrier is a barrier in shared memory that counts both arrivals and bytes. When the last
// arrival and the last expected byte are in, its phase completes and it re-arms for the next.
#pragma once

#include "common/ptx/shared.cuh"

namespace ptx {

struct Mbarrier {
  uint64_t state;
};

// Starts phase 0. Each phase needs `arrivals` arrivals.
PTX_WRAPPER void mbarrier_init(Mbarrier& barrier, int arrivals) {
  ON_GPU(asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                      :: "r"(shared_address(&barrier)), "r"(arrivals) : "memory"));
  ON_EMULATOR(emulator::mbarrier_init(&barrier, arrivals));
}

// Publishes this thread's mbarrier_init calls to TMA and to the cluster. A barrier must follow.
PTX_WRAPPER void fence_mbarrier_init() {
  ON_GPU(asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"));
  ON_EMULATOR(emulator::fence_mbarrier_init());
}

PTX_WRAPPER void mbarrier_arrive(Mbarrier& barrier) {
  ON_GPU(asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];"
                      :: "r"(shared_address(&barrier)) : "memory"));
  ON_EMULATOR(emulator::mbarrier_arrive(&barrier));
}

// Arrives, and makes the current phase also wait for `bytes` bytes from TMA.
PTX_WRAPPER void mbarrier_arrive_expect_tx(Mbarrier& barrier, int bytes) {
  ON_GPU(asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                      :: "r"(shared_address(&barrier)), "r"(bytes) : "memory"));
  ON_EMULATOR(emulator::mbarrier_arrive_expect_tx(&barrier, bytes));
}

// Arrives on the barrier at the same address in block `rank` of the cluster, which may be this one.
PTX_WRAPPER void mbarrier_arrive_cluster(Mbarrier& barrier, int rank) {
  ON_GPU(asm volatile("{ .reg .b32 remote;\n"
                      "  mapa.shared::cluster.u32 remote, %0, %1;\n"
                      "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
                      :: "r"(shared_address(&barrier)), "r"(rank) : "memory"));
  ON_EMULATOR(emulator::mbarrier_arrive_cluster(&barrier, rank));
}

// Waits until the phase with this parity (0 or 1) is complete. The barrier knows only the parity of
// its current phase, so on a fresh one a wait for parity 1 returns at once.
PTX_WRAPPER void mbarrier_wait(Mbarrier& barrier, int parity) {
  TRACE(kWaitMbarrier);
  ON_GPU(asm volatile("{ .reg .pred done;\n"
                      "retry:\n"
                      "  mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                      "  @!done bra retry; }"
                      :: "r"(shared_address(&barrier)), "r"(parity) : "memory"));
  ON_EMULATOR(emulator::mbarrier_wait(&barrier, parity));
  TRACE(kOther);
}

// The same, for what another block's threads have stored with st_async: a wait sees only the stores
// of its own block's threads, unless it names the cluster. A multicast and the release of a stage
// hand over no thread's store, so they keep the cheaper wait, as they do in CUTLASS.
PTX_WRAPPER void mbarrier_wait_cluster(Mbarrier& barrier, int parity) {
  TRACE(kWaitMbarrier);
  ON_GPU(asm volatile("{ .reg .pred done;\n"
                      "retry:\n"
                      "  mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;\n"
                      "  @!done bra retry; }"
                      :: "r"(shared_address(&barrier)), "r"(parity) : "memory"));
  ON_EMULATOR(emulator::mbarrier_wait(&barrier, parity));
  TRACE(kOther);
}

}  // namespace ptx
