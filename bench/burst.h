// About a millisecond of launches as one CUDA graph, and the ways to time it.
#pragma once

#include <functional>
#include <string>

#include "common/runtime/cuda_calls.h"
#include "common/runtime/device.h"

namespace stepgemm {

// Adds the multiplication of one copy of the operands to gpu_stream().
using Enqueue = std::function<void(int copy)>;

// Times are in seconds for one launch. Any call may throw KernelFault.
class Burst {
 public:
  // Runs the kernel a few times, to learn how many launches fill a burst. `name` is for messages.
  Burst(Device& gpu, const std::string& name, Enqueue enqueue, int copies);

  // One launch, on the first copy.
  void launch_once() const;
  // One burst, with no pause.
  void run() const;
  // How many of its launches are on the first copy.
  [[nodiscard]] int laps() const { return (launches_ + copies_ - 1) / copies_; }

  // One burst after a pause, which keeps the card below its power limit.
  [[nodiscard]] double time_rested() const;
  // Bursts back to back for 1.5 s, which takes the card to its power limit.
  [[nodiscard]] double time_sustained() const;

 private:
  using Event = Owned<cudaEvent_t, cudaEventDestroy>;

  void capture(int launches);
  void enqueue_bursts(int count) const;
  // The seconds that the GPU spends on what `work` queues.
  double time(const std::function<void()>& work) const;

  Device* gpu_;
  std::string action_;
  Enqueue enqueue_;
  Launch delay_;
  Event start_;
  Event stop_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
  int copies_;
  int launches_ = 0;
  double burst_seconds_ = 0;  // an estimate
};

}  // namespace stepgemm
