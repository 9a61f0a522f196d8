#include "common/numerics/layer_data.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "common/numerics/formats.h"
#include "common/numerics/parallel.h"
#include "common/numerics/random_values.h"

namespace stepgemm {
namespace {

QuantizedMatrix test_weights(int64_t rows, int64_t k, DataKind kind, uint64_t seed) {
  QuantizedMatrix weights =
      quantize(test_matrix({0, rows, k}, Side::kB, kind, seed), Recipe::kBlock, Side::kB);
  for (float& scale : weights.scales) scale /= std::sqrt(static_cast<float>(k));
  return weights;
}

void draw_routes(LayerData& data, int64_t token, DataKind kind, uint64_t key) {
  constexpr uint64_t kElsewhereOneIn = 16;
  constexpr uint64_t kWeightSteps = 1024;
  const int top = data.shape.top;
  std::vector<int32_t> odds = data.shape.groups;
  uint64_t total = std::accumulate(odds.begin(), odds.end(), uint64_t{0});
  for (int64_t route = token * top; route < (token + 1) * top; ++route) {
    const uint64_t bits = random_bits(key, route);
    int32_t expert = 0;
    for (auto lot = static_cast<int64_t>(bits % total); (lot -= odds[expert]) >= 0;) ++expert;
    total -= std::exchange(odds[expert], 0);
    const bool is_elsewhere =
        kind != DataKind::kNormal && random_bits(bits, 0) % kElsewhereOneIn == 0;
    data.ids[route] = is_elsewhere ? -1 : expert;
    data.route_weights[route] =
        static_cast<float>(kWeightSteps + random_bits(bits, 1) % kWeightSteps) /
        static_cast<float>(kWeightSteps * top);
  }
}

}  // namespace

LayerData test_layer(const Shape& shape, DataKind kind, uint64_t seed, const LayerData* earlier) {
  const int64_t experts = group_count(shape);
  LayerData data = {shape, nullptr, std::vector<uint16_t>(shape.m * shape.k),
                    std::vector<int32_t>(shape.m * shape.top),
                    std::vector<float>(shape.m * shape.top)};
  if (earlier != nullptr && earlier->shape.n == shape.n && earlier->shape.k == shape.k &&
      group_count(earlier->shape) == experts) {
    data.weights = earlier->weights;
  } else {
    data.weights = std::make_shared<LayerWeights>(
        LayerWeights{test_weights(experts * 2 * shape.n, shape.k, kind, random_bits(seed, 0)),
                     test_weights(experts * shape.k, shape.n, kind, random_bits(seed, 1))});
  }
  const RealMatrix x = test_matrix(shape, Side::kA, kind, seed);
  parallel_for(shape.m, [&](int64_t token) {
    std::vector<float> values(shape.k);
    x.read_row(token, values);
    std::ranges::transform(values, &data.x[token * shape.k], float_to_bf16);
    draw_routes(data, token, kind, random_bits(seed, 2));
  });
  return data;
}

}  // namespace stepgemm
