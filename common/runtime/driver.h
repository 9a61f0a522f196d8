// The driver's functions. Loading the driver, not linking it, lets the program start without one.
// Unlike the runtime's functions, they never create or bind a context unasked. Only in a build with
// CUDA.
#pragma once

#include <cuda.h>

#include <string_view>

#include "common/runtime/cuda_library.h"

namespace stepgemm {

bool have_driver();

// Throws InputError if there is none.
const CudaLibrary& driver();

// Throws InputError if memory ran out, and KernelFault for any other failure.
void check_driver(CUresult result, std::string_view action);

}  // namespace stepgemm

// cuda.h renames some functions to their latest version, and that name is the one looked up.
#define DRIVER_FUNCTION(name) CUDA_FUNCTION(::stepgemm::driver(), name)
