// Checks and times steps 22 to 24 on the GPU. This header needs no CUDA.
#pragma once

#include <functional>

#include "bench/plan.h"

namespace stepgemm {

struct LayerTime {
  std::string failure;
  std::string digest = {};   // of the result
  int64_t weight_bytes = 0;  // of the experts that have a token
  double microseconds = 0;
  // Each launch, timed alone. In the layer they overlap, and find more in L2.
  std::vector<std::pair<std::string, double>> launches = {};
};

// Gives `record` each trial's times, one for each entry. The entries' samples take turns.
void time_layers(Device& gpu, const std::vector<Trial>& trials, uint64_t seed,
                 const std::function<void(const Trial&, const std::vector<LayerTime>&)>& record);

}  // namespace stepgemm
