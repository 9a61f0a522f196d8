#include "bench/card.h"

#include <fmt/format.h>

#include <array>

#include "bench/cublaslt_library.h"
#include "common/errors.h"
#include "common/runtime/cuda_calls.h"
#include "common/runtime/gpu_probe.h"
#include "common/runtime/nvrtc_compiler.h"

namespace stepgemm {
namespace {

std::string cublaslt_version() {
  const size_t version = CUBLASLT(GetVersion)();  // 130100 is 13.1.0
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string version_or_trouble(std::string (*version)()) {
  try {
    return version();
  } catch (const InputError& error) {
    return error.what();
  }
}

int megahertz(cudaDeviceAttr clock) {
  constexpr int kKilo = 1000;
  int kilohertz = 0;
  check_cuda(cudaDeviceGetAttribute(&kilohertz, clock, kCard), "asking for a clock");
  return kilohertz / kKilo;
}

}  // namespace

CardFacts card_facts() {
  const GpuProbe probe = probe_gpu();
  std::array<char, 32> bus = {};
  check_cuda(cudaDeviceGetPCIBusId(bus.data(), bus.size(), kCard), "asking for the card's bus");
  return {.bus = bus.data(),
          .driver = "for CUDA " + cuda_version_text(probe.driver_version),
          .cuda = cuda_version_text(probe.runtime_version),
          .nvrtc = nvrtc_version(),
          .cublaslt = cublaslt_version(),
          .sm_clock_mhz = megahertz(cudaDevAttrClockRate),
          .memory_clock_mhz = megahertz(cudaDevAttrMemoryClockRate)};
}

std::vector<GpuFact> gpu_facts() {
  const GpuProbe probe = probe_gpu();
  std::vector<GpuFact> facts = {
      {"CUDA runtime", cuda_version_text(probe.runtime_version)},
      {"NVRTC", version_or_trouble(nvrtc_version)},
      {"cuBLASLt", version_or_trouble(cublaslt_version)},
      {"driver",
       probe.driver_version == 0 ? "none" : "for CUDA " + cuda_version_text(probe.driver_version)}};
  if (!probe.card.empty()) {
    facts.push_back({"card", fmt::format("{}, compute capability {}.{}, {} SMs", probe.card,
                                         probe.major, probe.minor, probe.sm_count)});
  }
  return facts;
}

}  // namespace stepgemm
