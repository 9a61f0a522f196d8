// The sizes and limits of an H100 that the emulator enforces.
#pragma once

#include <array>
#include <cstdint>

namespace emulator {

constexpr int kWarpLanes = 32;
constexpr uint32_t kAllLanes = ~0U;
constexpr int kGroupWarps = 4;
constexpr int kGroupThreads = kGroupWarps * kWarpLanes;
constexpr int kMaxBlockThreads = 1024;
constexpr std::array<int, 3> kMaxBlockSides = {kMaxBlockThreads, kMaxBlockThreads, 64};
constexpr std::array<int, 3> kMaxGridSides = {INT32_MAX, 65535, 65535};
constexpr int kMaxClusterBlocks = 8;
constexpr int kMaxOptInClusterBlocks = 16;
constexpr int kNamedBarriers = 16;
constexpr int kSmRegisters = 65536;
constexpr int kRegisterStep = 8;  // a thread has a multiple of this many
constexpr int kSmThreads = 2048;
constexpr int kSmBlocks = 32;

constexpr int kSmSharedBytes = 228 << 10;
constexpr int kMaxSharedBytes = 227 << 10;
constexpr int kMaxStaticSharedBytes = 48 << 10;
constexpr int kConstantBytes = 64 << 10;
// The card keeps the first KiB of shared memory, so a block's buffer starts at this address.
constexpr uint32_t kSharedStart = 1024;
// A shared address has its block's rank in the cluster from this bit up.
constexpr int kRankShift = 24;

// TMA, wgmma and stmatrix move shared memory in chunks of this size, and a swizzle permutes them.
constexpr int kChunkBytes = 16;
constexpr int kSwizzleRows = 8;
// Once across all 32 banks.
constexpr int kBankRowBytes = 128;

// Where a swizzle of `width` bytes keeps the byte at `address`. A width of 0 is no swizzle.
constexpr uint32_t swizzled(uint32_t address, uint32_t width) {
  return width == 0 ? address : address ^ (address / kBankRowBytes * kChunkBytes & (width - 1));
}

}  // namespace emulator
