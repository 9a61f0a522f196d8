// Launches, what a program asks and sets about its kernels, and the calls that nvcc itself writes.
#include <cuda_runtime_api.h>

#include <map>
#include <span>
#include <vector>

#include "common/emulator/hardware.h"
#include "common/emulator/stand_in/stand_in.h"

// `stepgemm emulate` links these in.
extern "C" const char stepgemm_ptx[];
extern "C" const char stepgemm_log[];

namespace emulator {
namespace {

// Of <<<...>>>, whose arguments may hold another launch.
thread_local std::vector<cudaLaunchConfig_t> configurations;

std::map<const void*, const char*>& device_names() {
  static auto* const names = new std::map<const void*, const char*>;  // outlives all destructors
  return *names;
}

KernelFacts& facts_of(const void* kernel) { return stepgemm_card()->facts(device_name(kernel)); }

LaunchCall call_of(const cudaLaunchConfig_t& config, const void* kernel, void** arguments) {
  const auto extent = [](const auto& sides) { return Extent{{sides.x, sides.y, sides.z}}; };
  LaunchCall call = {device_name(kernel),
                     {extent(config.gridDim), facts_of(kernel).cluster, extent(config.blockDim)},
                     config.dynamicSmemBytes,
                     arguments};
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == cudaLaunchAttributeClusterDimension) {
      call.geometry.cluster = extent(attribute.val.clusterDim);
    } else if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization) {
      call.is_dependent = attribute.val.programmaticStreamSerializationAllowed != 0;
    } else if (attribute.id == cudaLaunchAttributeCooperative) {
      call.is_cooperative = attribute.val.cooperative != 0;
    }
  }
  return call;
}

}  // namespace

const char* device_name(const void* on_host) {
  const auto found = device_names().find(on_host);
  if (found != device_names().end()) return found->second;
  stepgemm_card()->reject(
      "This needs a kernel or a __device__ variable itself, and is given something else.");
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  stepgemm_card()->launch(call_of(*config, kernel, arguments));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, nullptr, 0};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  LaunchCall call = call_of({grid, block, shared_bytes, stream, nullptr, 0}, kernel, arguments);
  call.is_cooperative = true;
  stepgemm_card()->launch(call);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  KernelFacts& facts = facts_of(kernel);
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    if (value < 0 || value > kMaxSharedBytes - facts.static_shared_bytes) {
      stepgemm_card()->reject(
          "A block has at most 227 KiB of shared memory, with its __shared__ variables.");
    }
    facts.most_dynamic_bytes = value;
  } else if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
    facts.allows_large_clusters = value != 0;
  } else if (attribute >= cudaFuncAttributeRequiredClusterWidth &&
             attribute <= cudaFuncAttributeRequiredClusterDepth) {
    facts.cluster.sides.at(attribute - cudaFuncAttributeRequiredClusterWidth) = value;
  }
  return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void*, cudaFuncCache) { return cudaSuccess; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  constexpr int kHopper = 90;
  const KernelFacts& facts = facts_of(kernel);
  *attributes = {};
  attributes->sharedSizeBytes = facts.static_shared_bytes;
  attributes->localSizeBytes = facts.local_bytes;
  attributes->numRegs = facts.registers;
  attributes->maxThreadsPerBlock = facts.most_threads;
  attributes->maxDynamicSharedSizeBytes = facts.most_dynamic_bytes;
  attributes->ptxVersion = attributes->binaryVersion = kHopper;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes) {
  return give(blocks, stepgemm_card()->resident_blocks(device_name(kernel), threads, shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel,
                                           const cudaLaunchConfig_t* config) {
  const LaunchCall call = call_of(*config, kernel, nullptr);
  const int64_t blocks = stepgemm_card()->resident_blocks(
      call.kernel, static_cast<int>(call.geometry.block.count()), call.shared_bytes);
  return give(clusters, static_cast<int>(blocks * stepgemm_card()->sm_count() /
                                         std::max<int64_t>(call.geometry.cluster.count(), 1)));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* kernel,
                                                 const cudaLaunchConfig_t*) {
  return give(blocks,
              facts_of(kernel).allows_large_clusters ? kMaxOptInClusterBlocks : kMaxClusterBlocks);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the names are nvcc's.
extern "C" {

void** __cudaRegisterFatBinary(void*) {
  static void* handle = nullptr;
  stepgemm_card()->load(stepgemm_ptx, stepgemm_log);
  return &handle;
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

// Each of these has more parameters, which are of no use here.
void __cudaRegisterFunction(void**, const char* on_host, char*, const char* name) {
  device_names()[on_host] = name;
}
void __cudaRegisterVar(void**, char* on_host, char*, const char* name) {
  device_names()[on_host] = name;
}
void __cudaRegisterManagedVar(void**, void** pointer, char*, const char* name) {
  *pointer = reinterpret_cast<void*>(stepgemm_card()->variable(name).begin);
  device_names()[*pointer] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  configurations.push_back({grid, block, shared_bytes, stream, nullptr, 0});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  const cudaLaunchConfig_t config = configurations.back();
  configurations.pop_back();
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  return give(static_cast<cudaStream_t*>(stream), config.stream);
}

cudaError_t __cudaGetKernel(const void** handle, const void* kernel) {
  return give(handle, kernel);
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
}
// NOLINTEND(bugprone-reserved-identifier)
