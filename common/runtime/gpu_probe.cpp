#include "common/runtime/gpu_probe.h"

#include <fmt/format.h>

namespace stepgemm {
namespace {

constexpr int kVersionsPerMajor = 1000;
constexpr int kVersionsPerMinor = 10;
constexpr int kHopperMajor = 9;

}  // namespace

std::optional<std::string> diagnose(const GpuProbe& probe) {
  if (probe.driver_version == 0) {
    return "no NVIDIA driver is installed; timing needs a Hopper card (H100, H200 or H800) and its "
           "driver";
  }
  // Within one major version, an older driver runs a newer runtime.
  const int needed = probe.runtime_version / kVersionsPerMajor;
  if (probe.driver_version / kVersionsPerMajor < needed) {
    return fmt::format("the NVIDIA driver is too old: it supports CUDA {}; install one for CUDA {}",
                       cuda_version_text(probe.driver_version), needed);
  }
  if (!probe.error.empty()) {
    return fmt::format("CUDA does not start: {}; see whether nvidia-smi works", probe.error);
  }
  if (probe.card.empty()) {
    return "the NVIDIA driver shows no card; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  }
  if (probe.major != kHopperMajor || probe.minor != 0) {
    return fmt::format(
        "the {} (compute capability {}.{}) is not a Hopper card (9.0), and no other has wgmma; if "
        "this machine has one too, choose it with CUDA_VISIBLE_DEVICES",
        probe.card, probe.major, probe.minor);
  }
  return std::nullopt;
}

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / kVersionsPerMajor,
                     version % kVersionsPerMajor / kVersionsPerMinor);
}

}  // namespace stepgemm
