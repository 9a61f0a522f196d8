// cp.async: a thread starts a small copy from global to shared memory, and does not wait for it.
// Unlike TMA it needs no map, so every copy may come from anywhere.
#pragma once

#include "common/ptx/mbarrier.cuh"

namespace ptx {

#define CP_ASYNC(cache, prefetch)                             \
  asm volatile(                                               \
      "{ .reg .pred ignore; setp.eq.b32 ignore, %3, 0;\n"     \
      "  cp.async" cache ".shared.global" prefetch            \
      " [%0], [%1], %2, ignore; }" ::"r"(shared_address(to)), \
      "l"(from), "n"(kBytes), "r"(int{is_wanted})             \
      : "memory")

// 4 or 16 aligned bytes. If they are not wanted, `from` is not read, and zeros arrive. Only 16
// bytes can go past L1 (.cg). A smaller copy leaves its sector there (.ca), for those that follow.
template <int kBytes>
PTX_WRAPPER void cp_async(void* to, const void* from, bool is_wanted = true) {
  TRACE(kLoad);
  ON_GPU(if constexpr (kBytes == 16) CP_ASYNC(".cg", ".L2::256B"); else CP_ASYNC(".ca", ""));
  ON_EMULATOR(emulator::cp_async(to, from, kBytes, is_wanted));
}

#undef CP_ASYNC

// Arrives on the barrier later, when all copies that this thread has started have landed. With
// .noinc, that is one of the arrivals that mbarrier_init was told of.
PTX_WRAPPER void cp_async_mbarrier_arrive(Mbarrier& barrier) {
  ON_GPU(asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
                      :: "r"(shared_address(&barrier)) : "memory"));
  ON_EMULATOR(emulator::cp_async_mbarrier_arrive(&barrier));
}

}  // namespace ptx
