// A cubin, loaded on the card.
#pragma once

#include <atomic>
#include <string>

#include "common/runtime/cuda_calls.h"
#include "common/runtime/driver.h"
#include "common/runtime/planning_device.h"

namespace stepgemm {

class GpuKernel final : public CubinKernel {
 public:
  // It serves every context of that card. Prints the compiler's warnings on stderr.
  GpuKernel(const KernelSource& source, int card);

  // The kernel of a launch that was planned on the GPU Device.
  static const GpuKernel& of(const Launch& launch);

  // The constants that were replaced in its file.
  [[nodiscard]] const Constants& settings() const { return settings_; }
  // For each thread at launch, before any setmaxnreg.
  [[nodiscard]] int registers() const;

  // Adds the launch to gpu_stream().
  void enqueue(const Launch& launch) const;
  // Adds it to `stream`, with other values for its arguments, which are not checked. This
  // allocates nothing, and several threads may call it at once.
  void enqueue(const Launch& launch, void** arguments, cudaStream_t stream) const;

 private:
  Constants settings_;
  int card_;
  std::shared_ptr<CUlib_st> library_;
  CUkernel kernel_ = nullptr;
  mutable std::atomic<int> allowed_shared_bytes_ = 0;
};

}  // namespace stepgemm
