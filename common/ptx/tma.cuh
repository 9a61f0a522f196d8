// TMA, the Tensor Memory Accelerator: one thread asks, and the hardware copies a whole box of a
// matrix between global and shared memory. (x, y) is the box's first element: column, then row.
#pragma once

#include "common/ptx/mbarrier.cuh"

namespace ptx {

// Describes a matrix in global memory, and the size and swizzle of its boxes. The host fills it in.
// A kernel takes it as a `const __grid_constant__` parameter, so that it is not copied.
struct alignas(64) TensorMap {
  uint8_t opaque[128];
};

// Fetches the map into TMA's cache, so that the first copy does not wait for it.
PTX_WRAPPER void prefetch_tensormap(const TensorMap& map) {
  ON_GPU(asm volatile("prefetch.tensormap [%0];" :: "l"(&map) : "memory"));
  ON_EMULATOR(emulator::prefetch_tensormap(&map));
}

// Fetches a box into L2, for a load that will follow. It is only a hint, and nothing waits for it.
PTX_WRAPPER void tma_prefetch(const TensorMap& map, int x, int y) {
  ON_GPU(asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];"
                      :: "l"(&map), "r"(x), "r"(y) : "memory"));
  ON_EMULATOR(emulator::tma_prefetch(&map, x, y));
}

// Starts a load. Elements outside the matrix arrive as zeros, and the barrier is credited with the
// bytes of the whole box.
PTX_WRAPPER void tma_load(void* tile, const TensorMap& map, int x, int y, Mbarrier& barrier) {
  TRACE(kLoad);
  ON_GPU(asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                      " [%0], [%1, {%2, %3}], [%4];"
                      :: "r"(shared_address(tile)), "l"(&map), "r"(x), "r"(y),
                         "r"(shared_address(&barrier)) : "memory"));
  ON_EMULATOR(emulator::tma_load(tile, &map, x, y, &barrier));
}

// Starts one load for every block of the cluster whose rank has its bit set in `ranks`. Each gets
// the box at the address of `tile`, and a full credit on its own barrier.
PTX_WRAPPER void tma_load_multicast(void* tile, const TensorMap& map, int x, int y,
                                    Mbarrier& barrier, uint16_t ranks) {
  TRACE(kLoad);
  ON_GPU(asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                      ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;"
                      :: "r"(shared_address(tile)), "l"(&map), "r"(x), "r"(y),
                         "r"(shared_address(&barrier)), "h"(ranks) : "memory"));
  ON_EMULATOR(emulator::tma_load_multicast(tile, &map, x, y, &barrier, ranks));
}

// Starts a store. Elements outside the matrix are dropped.
PTX_WRAPPER void tma_store(const TensorMap& map, int x, int y, const void* tile) {
  TRACE(kStore);
  ON_GPU(asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                      :: "l"(&map), "r"(x), "r"(y), "r"(shared_address(tile)) : "memory"));
  ON_EMULATOR(emulator::tma_store(&map, x, y, tile));
}

// Starts a store that adds the box to the matrix. L2 does each addition, atomically and in the
// map's type of element, so the old values never travel to the SM.
PTX_WRAPPER void tma_reduce_add(const TensorMap& map, int x, int y, const void* tile) {
  TRACE(kStore);
  ON_GPU(asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group"
                      " [%0, {%1, %2}], [%3];"
                      :: "l"(&map), "r"(x), "r"(y), "r"(shared_address(tile)) : "memory"));
  ON_EMULATOR(emulator::tma_reduce_add(&map, x, y, tile));
}

// Closes a group of the stores that this thread has started.
PTX_WRAPPER void tma_store_commit_group() {
  ON_GPU(asm volatile("cp.async.bulk.commit_group;" ::: "memory"));
  ON_EMULATOR(emulator::tma_store_commit_group());
}

// Waits until all but the newest kPending of this thread's groups have read their shared memory.
template <int kPending>
PTX_WRAPPER void tma_store_wait_group_read() {
  TRACE(kWaitStore);
  ON_GPU(asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(kPending) : "memory"));
  ON_EMULATOR(emulator::tma_store_wait_group_read(kPending));
  TRACE(kOther);
}

}  // namespace ptx
