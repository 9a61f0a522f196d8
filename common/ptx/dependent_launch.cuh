// Dependent launch: a kernel starts, and sets itself up, while the one before it is still running.
#pragma once

#include "common/ptx/target.cuh"
#include "common/ptx/trace.cuh"

namespace ptx {

// Waits until the earlier kernels have finished and their writes are visible. Before it, a kernel
// may write no global memory, and read only what no unfinished kernel writes.
PTX_WRAPPER void griddepcontrol_wait() {
  TRACE(kWaitKernel);
  ON_GPU(asm volatile("griddepcontrol.wait;" ::: "memory"));
  ON_EMULATOR(emulator::griddepcontrol_wait());
  TRACE(kOther);
}

// Lets the next kernel start, once every block has called this or exited. It publishes no data.
PTX_WRAPPER void griddepcontrol_launch_dependents() {
  ON_GPU(asm volatile("griddepcontrol.launch_dependents;"));
  ON_EMULATOR(emulator::griddepcontrol_launch_dependents());
}

}  // namespace ptx
