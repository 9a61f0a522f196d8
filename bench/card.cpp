#include "bench/card.h"

#include <fmt/format.h>

#include <array>

#include "bench/cublaslt_library.h"
#include "bench/shell.h"
#include "common/errors.h"
#include "common/runtime/cuda_calls.h"
#include "common/runtime/gpu_probe.h"
#include "common/runtime/nvrtc_compiler.h"
#include "common/text.h"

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

// The CUDA runtime knows neither the driver's own version nor the power limit.
std::string ask_nvidia_smi(std::string_view fields) {
  std::array<char, 32> bus = {};
  check_cuda(cudaDeviceGetPCIBusId(bus.data(), bus.size(), kCard), "asking for the card's bus");
  const std::string query = fmt::format("nvidia-smi --query-gpu={} --format=csv,noheader", fields);
  // A container may show its card under another address.
  const std::string answer = first_output_line(fmt::format("{} --id={}", query, bus.data()));
  return answer.empty() ? first_output_line(query) : answer;
}

}  // namespace

CardFacts card_facts() {
  const GpuProbe probe = probe_gpu();
  const std::string answer = ask_nvidia_smi("driver_version,power.limit");
  const std::vector<std::string_view> parts = split(answer, ',');
  const bool answered = parts.size() == 2;
  return {.driver = answered ? std::string(parts[0])
                             : "for CUDA " + cuda_version_text(probe.driver_version),
          .cuda = cuda_version_text(probe.runtime_version),
          .nvrtc = nvrtc_version(),
          .cublaslt = cublaslt_version(),
          .power_limit = std::string(answered ? trim(parts[1]) : "unknown"),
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
