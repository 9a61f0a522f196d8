// Seeded random values, which are the same on every machine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// Number `index` of the stream `key` of SplitMix64 (Steele, Lea and Flood). It has no state, so
// any thread can produce any part of a matrix.
constexpr uint64_t random_bits(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * 0x9E37'79B9'7F4A'7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D0'49BB'1331'11EB;
  return bits ^ (bits >> 31);
}

constexpr int kSampleBits = 16;
constexpr int kSamplesPerDraw = 64 / kSampleBits;
constexpr size_t kQuantiles = size_t{1} << kSampleBits;

// Evenly spaced quantiles of the standard normal distribution. The density is integrated from
// p' = -x p with + - * / alone, because exp and log differ in their last bit between C libraries.
inline std::vector<float> normal_quantiles() {
  constexpr double kStep = 0x1p-16;
  std::vector<float> quantiles;
  double x = 0;
  double density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  double mass = 0;
  while (quantiles.size() < kQuantiles) {
    const double target = static_cast<double>(quantiles.size() + 1) / (2 * kQuantiles);
    while (mass < target) {
      const double decay = (x + kStep / 2) * kStep / 2;
      const double next_density = density * (1 - decay) / (1 + decay);
      mass += (density + next_density) * kStep / 2;
      density = next_density;
      x += kStep;
    }
    const auto quantile = static_cast<float>(x - (mass - target) / density);
    quantiles.insert(quantiles.end(), {quantile, -quantile});
  }
  return quantiles;
}

inline void fill_normal(uint64_t key, std::span<float> values) {
  static const std::vector<float> quantiles = normal_quantiles();
  for (size_t first = 0; first < values.size(); first += kSamplesPerDraw) {
    uint64_t bits = random_bits(key, first);
    const size_t end = std::min(values.size(), first + kSamplesPerDraw);
    for (size_t index = first; index < end; ++index, bits >>= kSampleBits) {
      values[index] = quantiles[bits % kQuantiles];
    }
  }
}

// Blocks are large and small like the squares of a chessboard, so neighbours lie 4 to 64 times
// apart. One scale for the whole tensor can still hold the small ones. Where A's large blocks meet
// B's small ones, every K block weighs about the same, so an error in any of them shows.
inline void scale_blocks(uint64_t key, int64_t block_row, std::span<float> values) {
  constexpr float kSmall = 1.0F / 16;
  constexpr int kSteps = 256;  // for each unit of a random factor between 1 and 4
  const int64_t columns = std::ssize(values);
  for (int64_t block = 0; block * kScaleBlock < columns; ++block) {
    const uint64_t steps = random_bits(random_bits(key, block_row), block) % (uint64_t{3} * kSteps);
    const float factor = 1 + static_cast<float>(steps) / kSteps;
    const float size = (block_row + block) % 2 == 0 ? factor : factor * kSmall;
    const int64_t first = block * kScaleBlock;
    for (float& value : values.subspan(first, std::min(kScaleBlock, columns - first))) {
      value *= size;
    }
  }
}

}  // namespace stepgemm
