// The sources of the kernels in timing_kernels.cu.
#pragma once

#include <string>

#include "common/runtime/source.h"

namespace stepgemm {

// `entry` is "delay" or "fingerprint".
inline KernelSource timing_kernel_source(const std::string& entry) {
  return {.file = source_root() / "bench/timing_kernels.cu", .entry = entry};
}

}  // namespace stepgemm
