// What the files of the stand-in share.
#pragma once

#include <cuda_runtime_api.h>

#include <type_traits>

#include "common/emulator/stand_in/card.h"

namespace emulator {

// Keeps it for cudaGetLastError.
cudaError_t failure(cudaError_t error);

template <typename Value>
cudaError_t give(Value* result, const std::type_identity_t<Value>& value) {
  if (result != nullptr) *result = value;
  return cudaSuccess;
}

// The name in the PTX of the kernel or variable that the host knows by this address.
const char* device_name(const void* on_host);

}  // namespace emulator
