// What CUDA C++ gives a kernel without an #include, for the host compiler. Only kernels see this.
// The qualifiers that are not here, such as __device__ and __shared__, are lowering.cpp's.
#pragma once

#include "common/emulator/from_cpp/instructions.h"

#define __host__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
// A fault then names the kernel's line, and not one in this file.
#define BUILTIN [[gnu::always_inline]] inline

// Only a debugger reads these variables. To a kernel, their names are the macros below.
emulator::Dim3 threadIdx = {0, 0, 0};
emulator::Dim3 blockIdx = {0, 0, 0};
emulator::Dim3 blockDim = {1, 1, 1};
emulator::Dim3 gridDim = {1, 1, 1};
#define threadIdx (emulator::Dim3{emulator::thread_in_block(), 0, 0})
#define blockIdx (emulator::Dim3{emulator::block_in_grid(), 0, 0})
#define blockDim (emulator::Dim3{emulator::threads_in_block(), 1, 1})
#define gridDim (emulator::Dim3{emulator::blocks_in_grid(), 1, 1})
constexpr int warpSize = 32;

BUILTIN void __syncthreads() { emulator::syncthreads(); }
BUILTIN void __syncwarp(unsigned lanes = ~0U) { emulator::syncwarp(lanes); }
BUILTIN void __threadfence() { emulator::threadfence(true); }
BUILTIN void __threadfence_block() { emulator::threadfence(false); }
BUILTIN void __nanosleep(unsigned /*nanoseconds*/) {}
[[noreturn]] BUILTIN void __trap() { emulator::trap(); }

#define printf emulator::print_formatted
#ifndef NDEBUG
#define assert(condition) ((condition) ? void() : emulator::assert_failed(#condition))
#else
#define assert(condition) void()
#endif

template <typename T>
BUILTIN T __ldg(const T* pointer) {
  return *pointer;
}

#define EMULATOR_VECTORS(T, name)                            \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };         \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };   \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATOR_VECTORS(float, float)
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(unsigned, uint)

#include "common/emulator/from_cpp/cuda_math.h"
#include "common/emulator/from_cpp/cuda_sharing.h"

namespace emulator {

// Calls a kernel with parameters that the launch holds as bytes.
template <typename Function>
struct Entry;

template <typename... Parameters>
struct Entry<void(Parameters...)> {
  static constexpr int kParameterBytes[] = {sizeof(Parameters)..., 0};

  template <int... kIndex>
  [[gnu::no_sanitize_thread]] static void call(void (*kernel)(Parameters...), void** arguments) {
    constexpr int kCount = sizeof...(kIndex);
    if constexpr (kCount < sizeof...(Parameters)) {
      call<kIndex..., kCount>(kernel, arguments);
    } else {
      kernel(reinterpret_cast<Parameters&>(*static_cast<char*>(arguments[kIndex]))...);
    }
  }
};

}  // namespace emulator
