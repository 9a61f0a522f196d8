// Checks a gated layer in two halves. Rounding to FP8 in the middle can go either way near a tie,
// so the second half starts from the hidden values that the kernels really wrote.
#pragma once

#include "common/numerics/check.h"
#include "common/numerics/layer_data.h"

namespace stepgemm {

struct LayerResult {
  std::vector<int32_t> places;       // each route's row of the hidden layer. Empty without experts
  std::vector<uint8_t> hidden;       // E4M3 [rows, N]
  std::vector<float> hidden_scales;  // [N / 128, rows]
  std::vector<uint16_t> out;         // BF16 [M, K]
};

// A large layer is checked on evenly spaced tokens, and the others only for having been written.
CheckResult check_layer(const LayerData& data, const LayerResult& result);

}  // namespace stepgemm
