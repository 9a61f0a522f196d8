// Global memory, with cache hints or a predicate. The emulator has no caches, and just loads.
#pragma once

#include "common/ptx/target.cuh"
#include "common/ptx/trace.cuh"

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
  TRACE(kLoad);
  uint4 data;
  ON_GPU(if constexpr (kHints == kNoHints) LD_GLOBAL(""));
  ON_GPU(if constexpr (kHints == kBypassL1) LD_GLOBAL(".nc.L1::no_allocate"));
  ON_GPU(if constexpr (kHints == kPrefetchL2) LD_GLOBAL(".nc.L1::no_allocate.L2::256B"));
  ON_EMULATOR(data = *static_cast<const uint4*>(address));
  return data;
}

#undef LD_GLOBAL

// A uint32_t or a float2, or else zeros. Given an `if`, the compiler would work out each address
// inside its branch, where many accesses could have shared one.
template <typename Value>
PTX_WRAPPER Value ld_global_if(bool condition, const void* address) {
  Value value = {};
  ON_GPU(if constexpr (sizeof(Value) == sizeof(uint32_t)) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.u32 %0, [%1]; }"
                 : "+r"(value) : "l"(address), "r"(int{condition}) : "memory");
  } else {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p ld.global.v2.f32 {%0, %1}, [%2]; }"
                 : "+f"(value.x), "+f"(value.y) : "l"(address), "r"(int{condition}) : "memory");
  });
  ON_EMULATOR(if (condition) value = *static_cast<const Value*>(address));
  return value;
}

// Two floats, to a multiple of 8 bytes.
PTX_WRAPPER void st_global_if(bool condition, float* address, float x, float y) {
  ON_GPU(asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p st.global.v2.f32 [%0], {%1, %2}; }"
                      :: "l"(address), "f"(x), "f"(y), "r"(int{condition}) : "memory"));
  ON_EMULATOR(if (condition) * reinterpret_cast<float2*>(address) = {x, y});
}

}  // namespace ptx
