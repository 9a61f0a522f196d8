// Seeded inputs of a gated layer, which are the same on every machine.
#pragma once

#include <memory>

#include "common/numerics/test_data.h"

namespace stepgemm {

// With block scales, and of such a size that the products are as large as the tokens.
struct LayerWeights {
  QuantizedMatrix w13;  // [experts, 2 * N, K]: each expert's gate rows, and then its up rows
  QuantizedMatrix w2;   // [experts, K, N]
};

// A layer's shape has M tokens of K values, and N values between its two GEMMs.
struct LayerData {
  Shape shape;
  std::shared_ptr<const LayerWeights> weights;
  std::vector<uint16_t> x;  // BF16
  // [M, top]. An id that names no expert stands for one that is elsewhere.
  std::vector<int32_t> ids = {};
  std::vector<float> route_weights = {};
};

// Each token draws different experts, with the shape's odds. In all but normal data, a few routes
// then lead elsewhere. `earlier` saves making the weights again, if it has the same.
LayerData test_layer(const Shape& shape, DataKind kind, uint64_t seed,
                     const LayerData* earlier = nullptr);

}  // namespace stepgemm
