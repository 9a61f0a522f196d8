// The one switch between the two machines that run a kernel. Every wrapper in this folder has a
// line for each: ON_GPU holds the PTX, ON_EMULATOR the call into the CPU model of it.
#pragma once

#ifdef __CUDACC__
#define ON_GPU(...) __VA_ARGS__
#define ON_EMULATOR(...)
#define PTX_WRAPPER __device__ __forceinline__
#else
#include "common/emulator/from_cpp/cuda_builtins.h"
#define ON_GPU(...)
#define ON_EMULATOR(...) __VA_ARGS__
#define PTX_WRAPPER [[gnu::always_inline]] inline
#endif

// NVRTC has no standard library. These are the types that <cstdint> names on 64-bit Linux.
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
using int64_t = long;

constexpr int kWarpThreads = 32;
constexpr int kWarpgroupWarps = 4;
constexpr int kWarpgroupThreads = kWarpgroupWarps * kWarpThreads;

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
