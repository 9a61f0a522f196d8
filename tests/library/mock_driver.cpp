#include "tests/library/mock_driver.h"

#include <cstddef>
#include <cstring>
#include <string_view>

using mock::contexts;
using mock::primary_contexts;
using mock::state;

namespace {

CUcontext current() { return contexts.empty() ? nullptr : contexts.back(); }

CUresult in_a_context() { return current() != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

template <typename Value>
CUresult answer(auto* to, Value value) {
  *static_cast<Value*>(to) = value;
  return CUDA_SUCCESS;
}

const mock::Allocation* allocation_at(CUdeviceptr address) {
  const auto found = state.allocations.find(reinterpret_cast<const void*>(address));
  return found == state.allocations.end() ? nullptr : &found->second;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  return answer(text, "an error");
}
CUresult cuDeviceGetCount(int* count) { return answer<int>(count, primary_contexts.size()); }

CUresult cuDeviceGetName(char* name, int length, CUdevice /*card*/) {
  std::string_view("H100").copy(name, length);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice card) {
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, primary_contexts.at(card).sm_count},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, state.reaches_pageable_memory}};
  return answer(value, values.at(attribute));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice card) {
  state.touched_cards.insert(card);
  return answer(context, &primary_contexts.at(card));
}

CUresult cuCtxPushCurrent(CUcontext context) {
  state.touched_cards.insert(context->card);
  contexts.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = current();
  contexts.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, current()); }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) { return answer(id, context->id); }
CUresult cuCtxGetDevice(CUdevice* card) { return cuCtxGetDevice_v2(card, current()); }

CUresult cuCtxGetDevice_v2(CUdevice* card, CUcontext context) {
  return context != nullptr ? answer(card, context->card) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetDevResource(CUcontext context, CUdevResource* sms, CUdevResourceType /*type*/) {
  return answer<unsigned>(&sms->sm.smCount, context->sm_count);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return answer(context, stream != nullptr ? stream->context : current());
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const bool captures = stream != nullptr && stream->is_capturing;
  return answer(status, captures ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuStreamSynchronize(CUstream /*stream*/) {
  ++state.waits;
  return in_a_context();
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream /*stream*/) {
  for (size_t row = 0; row < copy->Height; ++row) {
    std::memcpy(static_cast<std::byte*>(copy->dstHost) + row * copy->dstPitch,
                reinterpret_cast<const void*>(copy->srcDevice + row * copy->srcPitch),
                copy->WidthInBytes);
  }
  return in_a_context();
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const mock::Allocation* const found = allocation_at(address);
  if (found == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) return answer<unsigned>(value, found->type);
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) return answer(value, found->card);
  if (current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const bool is_mapped = found->is_mapped_everywhere || found->card == current()->card;
  if (attribute == CU_POINTER_ATTRIBUTE_ACCESS_FLAGS) return answer<unsigned>(value, is_mapped);
  return is_mapped ? answer(value, address) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  for (unsigned i = 0; i < count; ++i) cuPointerGetAttribute(values[i], attributes[i], address);
  return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary* /*library*/, const void* /*code*/, CUjit_option* /*options*/,
                           void** /*values*/, unsigned /*count*/, CUlibraryOption* /*load_options*/,
                           void** /*load_values*/, unsigned /*load_count*/) {
  return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary /*library*/) { return CUDA_SUCCESS; }

CUresult cuLibraryGetKernel(CUkernel* /*kernel*/, CUlibrary /*library*/, const char* /*name*/) {
  return CUDA_SUCCESS;
}

CUresult cuKernelSetAttribute(CUfunction_attribute /*attribute*/, int /*value*/,
                              CUkernel /*kernel*/, CUdevice card) {
  state.touched_cards.insert(card);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* /*map*/, CUtensorMapDataType /*type*/,
                                cuuint32_t /*rank*/, void* /*data*/, const cuuint64_t* /*extents*/,
                                const cuuint64_t* /*strides*/, const cuuint32_t* /*box*/,
                                const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                                CUtensorMapSwizzle /*swizzle*/,
                                CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  return in_a_context();
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* /*map*/, void* /*data*/) { return in_a_context(); }

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction /*kernel*/, void** /*arguments*/,
                          void** /*extra*/) {
  CUcontext context = nullptr;
  cuStreamGetCtx(config->hStream, &context);
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  state.touched_cards.insert(context->card);
  state.launches.push_back({context, config->gridDimX});
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
