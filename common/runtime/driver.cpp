#include "common/runtime/driver.h"

#include <fmt/format.h>

#include <array>

#include "common/errors.h"
#include "common/runtime/gpu_probe.h"

namespace stepgemm {
namespace {

std::string error_text(CUresult result) {
  const char* text = nullptr;
  DRIVER_FUNCTION(cuGetErrorString)(result, &text);
  return fmt::format("{} (driver error {})", text != nullptr ? text : "an unknown error",
                     static_cast<int>(result));
}

}  // namespace

const CudaLibrary& driver() {
  static const CudaLibrary library = CudaLibrary::open("libcuda.so.1", "no NVIDIA driver loads");
  return library;
}

bool have_driver() {
  static const bool loads = [] {
    try {
      driver();
      return true;
    } catch (const InputError&) {
      return false;
    }
  }();
  return loads;
}

void check_driver(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const std::string message = fmt::format("{} while {}", error_text(result), action);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw InputError(message);
  throw KernelFault(message);
}

GpuProbe probe_gpu(int card) {
  GpuProbe probe;
  probe.runtime_version = CUDA_VERSION;
  if (!have_driver()) return probe;
  const auto succeeds = [&](CUresult result) {
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE) probe.error = error_text(result);
    return result == CUDA_SUCCESS;
  };
  const auto read = [&](int& value, CUdevice_attribute attribute) {
    return succeeds(DRIVER_FUNCTION(cuDeviceGetAttribute)(&value, attribute, card));
  };
  constexpr size_t kLongestName = 256;
  std::array<char, kLongestName> name = {};
  if (succeeds(DRIVER_FUNCTION(cuDriverGetVersion)(&probe.driver_version)) &&
      succeeds(DRIVER_FUNCTION(cuInit)(0)) &&
      succeeds(DRIVER_FUNCTION(cuDeviceGetCount)(&probe.cards)) && card < probe.cards &&
      read(probe.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) &&
      read(probe.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) &&
      read(probe.sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) &&
      succeeds(DRIVER_FUNCTION(cuDeviceGetName)(name.data(), name.size(), card))) {
    probe.card = name.data();
  }
  return probe;
}

}  // namespace stepgemm
