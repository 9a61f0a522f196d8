// The driver's calls that programs of the runtime also need, by name or through an entry point.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>

#include "common/emulator/stand_in/stand_in.h"

using namespace emulator;

namespace {

CUresult as_result(cudaError_t error) { return static_cast<CUresult>(error); }

// A program may look up more than it calls.
CUresult not_modelled() { stepgemm_card()->refuse("this function of the driver"); }

void* entry_point(const char* name) {
  Dl_info own = {};
  dladdr(reinterpret_cast<void*>(&not_modelled), &own);
  void* const found = dlsym(dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
  return found != nullptr ? found : reinterpret_cast<void*>(&not_modelled);
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* data, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
    stepgemm_card()->refuse("interleaved tensor maps");
  if (swizzle > CU_TENSOR_MAP_SWIZZLE_128B) stepgemm_card()->reject("Hopper has no such swizzle.");
  constexpr std::array<uint8_t, 4> kSwizzleBytes = {0, 32, 64, 128};
  Tensor tensor = {.data = data,
                   .dimensions = static_cast<uint8_t>(std::min<cuuint32_t>(rank, UINT8_MAX)),
                   .element = static_cast<TensorElement>(type),
                   .swizzle = kSwizzleBytes.at(swizzle),
                   .fills_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
  for (size_t i = 0; i < std::min<size_t>(rank, Tensor::kMostDimensions); ++i) {
    tensor.sizes.at(i) = sizes[i];
    tensor.box.at(i) = std::min<cuuint32_t>(box[i], UINT16_MAX);
    tensor.steps.at(i) = std::min<cuuint32_t>(steps[i], UINT8_MAX);
    if (i > 0) tensor.strides.at(i - 1) = strides[i - 1];
  }
  stepgemm_card()->encode(tensor, map);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* data) {
  reinterpret_cast<Tensor*>(map)->data = data;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return as_result(cudaDriverGetVersion(version)); }
CUresult cuDeviceGetCount(int* count) { return as_result(cudaGetDeviceCount(count)); }
CUresult cuCtxSynchronize() { return as_result(cudaDeviceSynchronize()); }
CUresult cuCtxGetDevice(CUdevice* device) { return as_result(give(device, 0)); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return ordinal == 0 ? cuCtxGetDevice(device) : CUDA_ERROR_INVALID_DEVICE;
}

// Both interfaces number the attributes and the errors alike.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return as_result(cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device));
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return as_result(give(text, cudaGetErrorString(static_cast<cudaError_t>(error))));
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return as_result(give(name, error == CUDA_SUCCESS ? "CUDA_SUCCESS" : "CUDA_ERROR_UNKNOWN"));
}

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult* status) {
  give(status, CU_GET_PROC_ADDRESS_SUCCESS);
  return as_result(give(function, entry_point(name)));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* status) {
  give(status, cudaDriverEntryPointSuccess);
  return give(function, entry_point(name));
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDA_VERSION, flags, status);
}
