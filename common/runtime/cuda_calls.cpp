#include "common/runtime/cuda_calls.h"

#include <fmt/format.h>

#include "common/errors.h"
#include "common/runtime/gpu_probe.h"

namespace stepgemm {

void check_cuda(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, so that no later call takes the blame
  const std::string message =
      fmt::format("{} ({}) while {}", cudaGetErrorString(status), cudaGetErrorName(status), action);
  if (status == cudaErrorMemoryAllocation) throw InputError(message);
  throw KernelFault(message);
}

cudaStream_t gpu_stream() {
  static auto* const stream = [] {
    cudaStream_t created = nullptr;
    check_cuda(cudaStreamCreate(&created), "creating a stream");
    return created;
  }();
  return stream;
}

GpuProbe probe_gpu() {
  GpuProbe probe;
  probe.runtime_version = CUDART_VERSION;
  int cards = 0;
  cudaDeviceProp properties = {};
  cudaError_t status = cudaDriverGetVersion(&probe.driver_version);
  if (status == cudaSuccess) status = cudaGetDeviceCount(&cards);
  if (status == cudaSuccess) status = cudaGetDeviceProperties(&properties, kCard);
  if (status != cudaSuccess) {
    if (status != cudaErrorNoDevice) probe.error = cudaGetErrorString(status);
    return probe;
  }
  probe.card = properties.name;
  probe.major = properties.major;
  probe.minor = properties.minor;
  probe.sm_count = properties.multiProcessorCount;
  return probe;
}

}  // namespace stepgemm
