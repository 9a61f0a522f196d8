// What a program can ask about the card, which is one H100 SXM, and its streams and events. Every
// call has finished when it returns, so streams order nothing.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <utility>

#include "common/emulator/hardware.h"
#include "common/emulator/stand_in/stand_in.h"

namespace emulator {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

cudaDeviceProp properties() {
  cudaDeviceProp all = {};
  std::strcpy(all.name, "NVIDIA H100 (emulated)");
  all.major = 9;
  all.multiProcessorCount = stepgemm_card()->sm_count();
  all.totalGlobalMem = Card::kMemoryBytes;
  all.totalConstMem = kConstantBytes;
  all.l2CacheSize = 50 << 20;
  all.memoryBusWidth = 5120;
  all.sharedMemPerBlock = kMaxStaticSharedBytes;
  all.sharedMemPerBlockOptin = kMaxSharedBytes;
  all.sharedMemPerMultiprocessor = kSmSharedBytes;
  all.reservedSharedMemPerBlock = kSharedStart;
  all.regsPerBlock = all.regsPerMultiprocessor = kSmRegisters;
  all.warpSize = kWarpLanes;
  all.maxThreadsPerBlock = kMaxBlockThreads;
  all.maxThreadsPerMultiProcessor = kSmThreads;
  all.maxBlocksPerMultiProcessor = kSmBlocks;
  std::ranges::copy(kMaxBlockSides, all.maxThreadsDim);
  std::ranges::copy(kMaxGridSides, all.maxGridSize);
  all.unifiedAddressing = all.managedMemory = all.concurrentManagedAccess = all.canMapHostMemory =
      1;
  all.cooperativeLaunch = all.clusterLaunch = all.concurrentKernels = all.memoryPoolsSupported = 1;
  return all;
}

int attribute_of(cudaDeviceAttr attribute) {
  const cudaDeviceProp all = properties();
  const std::initializer_list<std::pair<cudaDeviceAttr, size_t>> known = {
      {cudaDevAttrComputeCapabilityMajor, all.major},
      {cudaDevAttrComputeCapabilityMinor, all.minor},
      {cudaDevAttrMultiProcessorCount, all.multiProcessorCount},
      {cudaDevAttrTotalConstantMemory, all.totalConstMem},
      {cudaDevAttrL2CacheSize, all.l2CacheSize},
      {cudaDevAttrGlobalMemoryBusWidth, all.memoryBusWidth},
      {cudaDevAttrClockRate, 1'980'000},
      {cudaDevAttrMemoryClockRate, 2'619'000},
      {cudaDevAttrMaxSharedMemoryPerBlock, all.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, all.sharedMemPerMultiprocessor},
      {cudaDevAttrReservedSharedMemoryPerBlock, all.reservedSharedMemPerBlock},
      {cudaDevAttrMaxRegistersPerBlock, all.regsPerBlock},
      {cudaDevAttrMaxRegistersPerMultiprocessor, all.regsPerMultiprocessor},
      {cudaDevAttrWarpSize, all.warpSize},
      {cudaDevAttrMaxThreadsPerBlock, all.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, all.maxBlocksPerMultiProcessor},
      {cudaDevAttrMaxBlockDimX, all.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, all.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, all.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, all.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, all.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, all.maxGridSize[2]},
      {cudaDevAttrUnifiedAddressing, all.unifiedAddressing},
      {cudaDevAttrManagedMemory, all.managedMemory},
      {cudaDevAttrConcurrentManagedAccess, all.concurrentManagedAccess},
      {cudaDevAttrPageableMemoryAccess, all.pageableMemoryAccess},
      {cudaDevAttrCanMapHostMemory, all.canMapHostMemory},
      {cudaDevAttrCooperativeLaunch, all.cooperativeLaunch},
      {cudaDevAttrClusterLaunch, all.clusterLaunch},
      {cudaDevAttrConcurrentKernels, all.concurrentKernels},
      {cudaDevAttrMemoryPoolsSupported, all.memoryPoolsSupported},
      {cudaDevAttrIntegrated, all.integrated},
      {cudaDevAttrComputeMode, cudaComputeModeDefault}};
  for (const auto& [name, value] : known) {
    if (name == attribute) return static_cast<int>(value);
  }
  stepgemm_card()->refuse("this attribute of the device");
}

// Only their addresses matter.
template <typename Handle>
cudaError_t new_handle(Handle* handle) {
  return give(handle, reinterpret_cast<Handle>(new char));
}

cudaError_t synchronize() {
  stepgemm_card()->synchronize();
  return cudaSuccess;
}

}  // namespace

cudaError_t failure(cudaError_t error) { return last_error = error; }

}  // namespace emulator

using namespace emulator;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaSuccess                 ? "cudaSuccess"
         : error == cudaErrorMemoryAllocation ? "cudaErrorMemoryAllocation"
         : error == cudaErrorInvalidDevice    ? "cudaErrorInvalidDevice"
                                              : "cudaErrorUnknown";
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess                 ? "no error"
         : error == cudaErrorMemoryAllocation ? "out of memory"
         : error == cudaErrorInvalidDevice    ? "invalid device ordinal"
                                              : "unknown error";
}

cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : failure(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* all, int device) {
  return device == 0 ? give(all, properties()) : failure(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return device == 0 ? give(value, attribute_of(attribute)) : failure(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceSynchronize() { return synchronize(); }
cudaError_t cudaDeviceReset() { return synchronize(); }
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return new_handle(stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return new_handle(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return new_handle(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return synchronize(); }
cudaError_t cudaStreamQuery(cudaStream_t) { return synchronize(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return synchronize(); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  give(least, 0);
  return give(greatest, 0);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return give(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void* data) {
  function(data);
  return synchronize();
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned) {
  function(stream, cudaSuccess, data);
  return synchronize();
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return new_handle(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return new_handle(event); }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventRecordWithFlags(cudaEvent_t, cudaStream_t, unsigned) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return synchronize(); }
cudaError_t cudaEventQuery(cudaEvent_t) { return synchronize(); }

// No figure that is computed from this can pass for a speed.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
  constexpr float kAbsurd = 1e6;
  static std::once_flag said;
  std::call_once(said, [] {
    std::fputs("note: the emulator measures no time. Any two events are 1,000 seconds apart.\n",
               stderr);
  });
  return give(milliseconds, kAbsurd);
}
