// What a result file and `stepgemm doctor` say about the GPU. This header needs no CUDA.
#pragma once

#include <string>
#include <vector>

namespace stepgemm {

struct CardFacts {
  std::string bus;
  std::string driver;
  std::string cuda;
  std::string nvrtc;
  std::string cublaslt;
  std::string power_limit = "unknown";
  // The highest clocks. Under load the SMs run slower, as the power limit demands.
  int sm_clock_mhz = 0;
  int memory_clock_mhz = 0;
};

// Needs a usable GPU.
CardFacts card_facts();

struct GpuFact {
  std::string name;
  std::string value;
};

// For `stepgemm doctor`: the CUDA libraries' versions, the driver and the card, as far as they
// exist. Never throws. why_no_gpu() says what is lacking.
std::vector<GpuFact> gpu_facts();

}  // namespace stepgemm
