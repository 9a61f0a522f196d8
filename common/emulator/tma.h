// TMA's copies of boxes between global and shared memory.
#pragma once

#include "common/emulator/machine.h"

namespace emulator {

// An instruction's operands: the map, and the column and row of the box's first element.
struct BoxOperands {
  const void* map;
  int x;
  int y;
};

// Checks the operands of a prefetch, which has no other effect here.
void check_box(const Thread& thread, const BoxOperands& operands);

// `ranks` has a bit for each block that receives the box.
void start_tma_load(Thread& thread, const BoxOperands& operands, const void* tile,
                    const void* barrier, unsigned ranks);
void start_tma_store(Thread& thread, const BoxOperands& operands, const void* tile);
void start_tma_reduce_add(Thread& thread, const BoxOperands& operands, const void* tile);
void commit_tma_stores(Thread& thread);
void wait_for_tma_stores(Thread& thread, int pending_groups);

}  // namespace emulator
