// Allocations and copies.
#include <cuda_runtime_api.h>

#include "common/emulator/stand_in/stand_in.h"

namespace emulator {
namespace {

cudaError_t allocate(void** pointer, size_t bytes, Memory memory) {
  *pointer = bytes == 0 ? nullptr : stepgemm_card()->allocate(bytes, memory);
  return *pointer != nullptr || bytes == 0 ? cudaSuccess : failure(cudaErrorMemoryAllocation);
}

cudaError_t release(void* pointer, bool is_pinned) {
  if (pointer != nullptr) stepgemm_card()->release(pointer, is_pinned);
  return cudaSuccess;
}

char* in_variable(const void* symbol, size_t offset, size_t bytes) {
  const AddressRange variable = stepgemm_card()->variable(device_name(symbol));
  if (offset > variable.size || bytes > variable.size - offset) {
    stepgemm_card()->reject("This copy runs past the end of the variable.");
  }
  return reinterpret_cast<char*>(variable.begin) + offset;
}

}  // namespace
}  // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return allocate(pointer, bytes, Memory::kDevice);
}
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t) {
  return cudaMalloc(pointer, bytes);
}
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
  return allocate(pointer, bytes, Memory::kManaged);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return allocate(pointer, bytes, Memory::kPinned);
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t rows) {
  constexpr size_t kStep = 512;
  *pitch = (width + kStep - 1) / kStep * kStep;
  return cudaMalloc(pointer, *pitch * rows);
}

cudaError_t cudaFree(void* pointer) { return release(pointer, false); }
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return release(pointer, false); }
cudaError_t cudaFreeHost(void* pointer) { return release(pointer, true); }
cudaError_t cudaHostUnregister(void* pointer) { return release(pointer, true); }

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned) {
  stepgemm_card()->pin(pointer, bytes);
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned) {
  return give(on_device, on_host);
}
cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation, unsigned, cudaStream_t) {
  return cudaSuccess;
}
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, cudaMemLocation) {
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  give(free, Card::kMemoryBytes);
  return give(total, Card::kMemoryBytes);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const Memory memory = stepgemm_card()->memory_at(pointer);
  *attributes = {};
  attributes->type = static_cast<cudaMemoryType>(memory);
  if (memory != Memory::kPageable) attributes->devicePointer = const_cast<void*>(pointer);
  if (memory != Memory::kDevice) attributes->hostPointer = const_cast<void*>(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const bool is_within = kind == cudaMemcpyDeviceToDevice;
  stepgemm_card()->copy(to, from, bytes, is_within || kind == cudaMemcpyHostToDevice,
                        is_within || kind == cudaMemcpyDeviceToHost);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t rows, cudaMemcpyKind kind) {
  if (width > to_pitch || width > from_pitch)
    stepgemm_card()->reject("A row is longer than its pitch.");
  for (size_t row = 0; row < rows; ++row) {
    cudaMemcpy(static_cast<char*>(to) + row * to_pitch,
               static_cast<const char*>(from) + row * from_pitch, width, kind);
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return cudaMemcpy(in_variable(symbol, offset, bytes), from, bytes, kind);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return cudaMemcpy(to, in_variable(symbol, offset, bytes), bytes, kind);
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return give(pointer, in_variable(symbol, 0, 0));
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return give(bytes, stepgemm_card()->variable(device_name(symbol)).size);
}

cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  stepgemm_card()->fill(to, byte, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int byte, size_t width, size_t rows) {
  for (size_t row = 0; row < rows; ++row)
    cudaMemset(static_cast<char*>(to) + row * pitch, byte, width);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t rows, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, rows, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyToSymbol(symbol, from, bytes, offset, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyFromSymbol(to, symbol, bytes, offset, kind);
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t) {
  return cudaMemset(to, byte, bytes);
}
