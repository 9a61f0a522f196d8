// Warps and warpgroups: electing a lane, named barriers, and handing registers over.
#pragma once

#include "common/ptx/shared.cuh"
#include "common/ptx/trace.cuh"

namespace ptx {

// Lane 0's value, in every lane. The compiler then knows that the whole warp agrees, and keeps
// what follows from the value in uniform registers, where wgmma and TMA want their operands.
PTX_WRAPPER int warp_uniform(int value) {
  ON_GPU(return __shfl_sync(0xFFFFFFFF, value, 0));
  ON_EMULATOR(return emulator::warp_uniform(value));
}

// The value of the lane whose number is this one's XOR `mask`. All 32 lanes must call it.
PTX_WRAPPER float shfl_xor(float value, int mask) {
  ON_GPU(return __shfl_xor_sync(0xFFFFFFFF, value, mask));
  ON_EMULATOR(return emulator::shfl_xor(value, mask));
}

// The value of lane `source % 32`. All 32 lanes must call it.
PTX_WRAPPER float shfl_idx(float value, int source) {
  ON_GPU(return __shfl_sync(0xFFFFFFFF, value, source));
  ON_EMULATOR(return emulator::shfl_xor(value, (source ^ threadIdx.x) % kWarpThreads));
}

// The value of the lane `distance` below this one, or else its own. All 32 lanes must call it.
PTX_WRAPPER int shfl_up(int value, int distance) {
  return __shfl_up_sync(0xFFFFFFFF, value, distance);
}

// The same object in shared memory. Its address depends on the block's rank, and ptxas would rather
// read that slow special register again in a loop than keep it. It cannot redo a shuffle.
template <typename Storage>
PTX_WRAPPER Storage& pin_address(Storage& shared) {
  ON_GPU(return *static_cast<Storage*>(__cvta_shared_to_generic(
      warp_uniform(static_cast<int>(shared_address(&shared))))));
  ON_EMULATOR(return shared);
}

// No instruction. The compiler forgets that the pointer is a sum, and so keeps it in registers
// instead of adding it up anew for each use.
template <typename Value>
PTX_WRAPPER Value* pin_pointer(Value* pointer) {
  ON_GPU(asm volatile("" : "+l"(pointer)));
  return pointer;
}

// The thread's lane, read anew each time. What follows from threadIdx.x the compiler would work out
// before the main loop, and keep in registers all through it, however seldom it is needed.
PTX_WRAPPER int fresh_lane() {
  int lane = 0;
  ON_GPU(asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane)));
  ON_EMULATOR(lane = static_cast<int>(threadIdx.x) % kWarpThreads);
  return lane;
}

// The compiler does not know this of threadIdx.x as an int. Once told, it keeps fewer of the
// addresses that follow from the lane in registers, and works them out when they are needed.
PTX_WRAPPER void assume_lane_is_not_negative() {
  ON_GPU(__builtin_assume(static_cast<int>(threadIdx.x) >= 0));
}

// True in one lane of the warp, the same one each time. All 32 lanes must call it.
PTX_WRAPPER bool elect_one() {
  uint32_t elected = 0;
  ON_GPU(asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }"
                      : "=r"(elected)));
  ON_EMULATOR(elected = emulator::elect_one());
  return elected != 0;
}

// Waits until `threads` threads, a multiple of 32, have reached barrier `id`. There are 16
// barriers, and __syncthreads() uses number 0.
PTX_WRAPPER void bar_sync(int id, int threads) {
  TRACE(kWaitBarrier);
  ON_GPU(asm volatile("bar.sync %0, %1;" :: "r"(id), "r"(threads) : "memory"));
  ON_EMULATOR(emulator::bar_sync(id, threads));
  TRACE(kOther);
}

// Counts towards barrier `id` as bar_sync does, but does not wait.
PTX_WRAPPER void bar_arrive(int id, int threads) {
  ON_GPU(asm volatile("bar.arrive %0, %1;" :: "r"(id), "r"(threads) : "memory"));
  ON_EMULATOR(emulator::bar_arrive(id, threads));
}

// The warpgroup gives registers back to its block's pool, and keeps kRegisters a thread.
template <int kRegisters>
PTX_WRAPPER void setmaxnreg_dec() {
  ON_GPU(asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(kRegisters)));
  ON_EMULATOR(emulator::setmaxnreg_dec(kRegisters));
}

// The warpgroup waits until the pool can raise it to kRegisters a thread.
template <int kRegisters>
PTX_WRAPPER void setmaxnreg_inc() {
  ON_GPU(asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(kRegisters)));
  ON_EMULATOR(emulator::setmaxnreg_inc(kRegisters));
}

}  // namespace ptx
