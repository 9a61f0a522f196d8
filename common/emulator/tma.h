// TMA's copies between global and shared memory: the boxes of a tensor, and plain runs of bytes.
#pragma once

#include <functional>
#include <vector>

#include "common/emulator/machine.h"
#include "common/emulator/tensor_map.h"

namespace emulator {

// An instruction's operands: the map, and the place of the box's first element.
struct BoxOperands {
  const void* map;
  Tensor::Sides<int> start;
  int dimensions = 2;
};

// What a copy moves, chunk by chunk.
struct Transfer {
  struct Chunk {
    std::byte* global;
    uint32_t offset;  // in shared memory
    uint32_t bytes;   // that lie inside the tensor
  };

  std::vector<Chunk> chunks;
  int swizzle = Access::kUnknownSwizzle;
  TensorElement element = TensorElement::kU8;
  std::array<std::byte, kChunkBytes> padding = {};
  const void* map = nullptr;
};

// Checks the operands, which is all that a prefetch does here.
Tensor tensor_of(const Thread& thread, const BoxOperands& operands);

enum class Direction : uint8_t { kLoad, kStore };

// `tile` is in the shared memory of any block of the cluster.
Transfer box_transfer(const Thread& thread, const BoxOperands& operands, const void* tile,
                      Direction direction);
Transfer plain_transfer(const Thread& thread, const void* global, const void* tile, uint32_t bytes);

// `ranks` has a bit for each block that receives the data, and counts it on its own `barrier`.
void start_tma_load(Thread& thread, Transfer transfer, const void* barrier, unsigned ranks);

// Combines `bytes` bytes of shared memory into global memory.
using Reduction = std::function<void(std::byte* global, const std::byte* shared, size_t bytes)>;
void add_floats_in_l2(std::byte* global, const std::byte* shared, size_t bytes);

void start_tma_store(Thread& thread, const Transfer& transfer, const Reduction& reduce = {});
void commit_tma_stores(Thread& thread);
// With `only_reads`, the stores are done with shared memory, but may not have reached their end.
void wait_for_tma_stores(Thread& thread, int pending_groups, bool only_reads);

}  // namespace emulator
