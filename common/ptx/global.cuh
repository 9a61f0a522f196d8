// Loads from global memory, with cache hints. The emulator has no caches, and just loads.
#pragma once

#include "common/ptx/target.cuh"

namespace ptx {

// Each includes those before it.
constexpr int kNoHints = 0;
// .nc promises that nothing writes the data while the kernel runs. L1::no_allocate says that it is
// read only once, and should push nothing out of L1.
constexpr int kBypassL1 = 1;
// L2::256B lets a miss in L2 fetch the 256 bytes around it.
constexpr int kPrefetchL2 = 2;

#define LD_GLOBAL(hints)                                                \
  asm volatile("ld.global" hints ".v4.u32 {%0, %1, %2, %3}, [%4];"      \
               : "=r"(data.x), "=r"(data.y), "=r"(data.z), "=r"(data.w) \
               : "l"(address))

// 16 bytes, from a multiple of 16.
template <int kHints>
PTX_WRAPPER uint4 ld_global(const void* address) {
  static_assert(kHints >= kNoHints && kHints <= kPrefetchL2, "kHints is 0, 1 or 2");
  uint4 data;
  ON_GPU(if constexpr (kHints == kNoHints) LD_GLOBAL(""));
  ON_GPU(if constexpr (kHints == kBypassL1) LD_GLOBAL(".nc.L1::no_allocate"));
  ON_GPU(if constexpr (kHints == kPrefetchL2) LD_GLOBAL(".nc.L1::no_allocate.L2::256B"));
  ON_EMULATOR(data = *static_cast<const uint4*>(address));
  return data;
}

#undef LD_GLOBAL

}  // namespace ptx
