// What the driver tells about this machine, and whether that suffices.
#pragma once

#include <optional>
#include <string>

namespace stepgemm {

// Versions are as CUDA counts them: 13000 is 13.0.
struct GpuProbe {
  int runtime_version = 0;
  int driver_version = 0;  // 0 without a driver
  std::string error;       // why CUDA did not start, unless it merely found no card
  std::string card;        // the one asked for; empty without any
  int major = 0;           // its compute capability
  int minor = 0;
  int sm_count = 0;
  int cards = 0;  // all that are visible
};

// It starts the driver, but makes no context. Only in a build with CUDA.
GpuProbe probe_gpu(int card = 0);

// The answer of why_no_gpu() on such a machine.
std::optional<std::string> diagnose(const GpuProbe& probe);

// "13.0"
std::string cuda_version_text(int version);

}  // namespace stepgemm
