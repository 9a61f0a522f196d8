// What a result file records about the GPU. This header needs no CUDA.
#pragma once

#include <string>

namespace stepgemm {

struct CardFacts {
  std::string driver;
  std::string cuda;
  std::string nvrtc;
  std::string cublaslt;
  std::string power_limit;
  // The highest clocks. Under load the SMs run slower, as the power limit demands.
  int sm_clock_mhz = 0;
  int memory_clock_mhz = 0;
};

// Needs a usable GPU.
CardFacts card_facts();

}  // namespace stepgemm
