#include "common/numerics/layer_check.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "common/numerics/formats.h"
#include "common/numerics/parallel.h"
#include "common/numerics/tolerance.h"

namespace stepgemm {
namespace {

using tolerance::Reference;

constexpr double kBf16HalfUlp = 0x1p-8;

// A row of A, decoded, with its token scales.
struct Row {
  std::vector<float> values;
  std::vector<float> scales;
};

Reference multiply(const Row& a, const QuantizedMatrix& b, int64_t b_row) {
  static const auto decoded = [] {
    std::array<float, UINT8_MAX + 1> table = {};
    for (size_t code = 0; code < table.size(); ++code) table[code] = e4m3_to_float(code);
    return table;
  }();
  const int64_t k = std::ssize(a.values);
  const float* const b_scales = &b.scales[b_row / kScaleBlock * (k / kScaleBlock)];
  Reference reference(kScaleBlock);
  for (int64_t first = 0; first < k; first += tolerance::kWgmmaK) {
    tolerance::Products products;
    for (int64_t i = first; i < first + tolerance::kWgmmaK; ++i) {
      const float weight = decoded[b.values[b_row * k + i]];
      const float size = tolerance::aligned_size(a.values[i]) * tolerance::aligned_size(weight);
      products.sum += a.values[i] * weight;
      products.size_sum += size;
      products.largest = std::max(products.largest, size);
    }
    reference.add(products, double{a.scales[first / kScaleBlock]} * b_scales[first / kScaleBlock]);
  }
  return reference;
}

Row quantized_token(const LayerData& data, int64_t token) {
  const int64_t k = data.shape.k;
  const auto read = [&](int64_t /*row*/, std::span<float> values) {
    std::ranges::transform(std::span(&data.x[token * k], k), values.begin(), bf16_to_float);
  };
  const ScaleLayout layout(Scales::kToken, 1, k);
  const QuantizedMatrix quantized = quantize({1, k, read}, layout);
  Row row;
  for (int64_t i = 0; i < k; ++i) {
    row.values.push_back(e4m3_to_float(quantized.values[i]));
    if (i % kScaleBlock == 0) row.scales.push_back(quantized.scales[layout.index(0, i)]);
  }
  return row;
}

Row hidden_row(const LayerResult& result, int64_t width, int64_t place) {
  const int64_t rows = std::ssize(result.hidden) / width;
  Row row;
  for (int64_t i = 0; i < width; ++i) {
    row.values.push_back(e4m3_to_float(result.hidden[place * width + i]));
    if (i % kScaleBlock != 0) continue;
    row.scales.push_back(result.hidden_scales[i / kScaleBlock * rows + place]);
  }
  return row;
}

// What is wrong with the first wrong value of a route's hidden row, or nothing.
std::string check_hidden(const LayerData& data, const Row& token, int64_t expert, const Row& row) {
  constexpr double kSteepestSilu = 1.1;
  constexpr double kSiluError = 0x1p-11;
  constexpr double kE4m3HalfUlp = 0x1p-4;
  const int64_t width = data.shape.n;
  for (int64_t column = 0; column < width; ++column) {
    const Reference gate = multiply(token, data.weights->w13, 2 * expert * width + column);
    const Reference up = multiply(token, data.weights->w13, (2 * expert + 1) * width + column);
    const double silu = gate.value() / (1 + std::exp(-gate.value()));
    const double expected = silu * up.value();
    const double of_silu = kSteepestSilu * gate.bound() + kSiluError * std::abs(silu);
    const double unrounded =
        of_silu * std::abs(up.value()) + (std::abs(silu) + of_silu) * up.bound();
    const double scale = row.scales[column / kScaleBlock];
    const double size = std::max(std::abs(expected) + unrounded, scale * kE4m3MinNormal);
    const double bound = unrounded + kE4m3HalfUlp * size;
    const double actual = row.values[column] * scale;
    if (std::isnan(expected) ? !std::isnan(actual) : !(std::abs(actual - expected) <= bound)) {
      return fmt::format("column {} of the hidden layer is {:.6g}, but should be {:.6g} +- {:.2g}",
                         column, actual, expected, bound);
    }
  }
  // A larger scale would widen the bounds above.
  for (int64_t block = 0; block < std::ssize(row.scales); ++block) {
    const auto values = std::span(row.values).subspan(block * kScaleBlock, kScaleBlock);
    const auto is_largest = [](float value) { return !(std::abs(value) < kE4m3Max); };
    if (std::ranges::any_of(values, is_largest) || row.scales[block] * kE4m3Max < 2 * kMinAmax) {
      continue;
    }
    return fmt::format("scale {} of the hidden layer is too large: no value reaches 448", block);
  }
  return "";
}

struct TokenCheck {
  std::string failure;
  double squared_error = 0;
  double squared_reference = 0;
};

TokenCheck check_token(const LayerData& data, const LayerResult& result, int64_t token) {
  const Shape& shape = data.shape;
  const Row quantized = quantized_token(data, token);
  std::vector<double> sums(shape.k);
  std::vector<double> bounds(shape.k);
  for (int choice = 0; choice < std::max(shape.top, 1); ++choice) {
    const int64_t route = token * shape.top + choice;
    const int64_t expert = shape.top == 0 ? 0 : data.ids[route];
    if (expert < 0 || expert >= group_count(shape)) continue;
    const int64_t place = shape.top == 0 ? token : result.places[route];
    const auto fail = [&](const std::string& what) {
      const std::string of_expert = shape.top == 0 ? "" : fmt::format(" and expert {}", expert);
      return TokenCheck{fmt::format("For token {}{}, {}.\n", token, of_expert, what)};
    };
    if (place < 0 || place * shape.n >= std::ssize(result.hidden)) {
      return fail(fmt::format("the sort gave the row {}, which is not there", place));
    }
    const Row hidden = hidden_row(result, shape.n, place);
    if (const std::string wrong = check_hidden(data, quantized, expert, hidden); !wrong.empty()) {
      return fail(wrong);
    }
    const double weight = shape.top == 0 ? 1 : data.route_weights[route];
    for (int64_t column = 0; column < shape.k; ++column) {
      const Reference product = multiply(hidden, data.weights->w2, expert * shape.k + column);
      sums[column] += weight * product.value();
      bounds[column] += std::abs(weight) * product.bound();
    }
  }

  TokenCheck check;
  for (int64_t column = 0; column < shape.k; ++column) {
    const double expected = sums[column];
    const double actual = bf16_to_float(result.out[token * shape.k + column]);
    const double bound = bounds[column] + kBf16HalfUlp * (std::abs(expected) + bounds[column]);
    if (std::isnan(expected) && std::isnan(actual)) continue;
    if (!(std::abs(actual - expected) <= bound)) {
      return {fmt::format(
          "For token {}, the hidden layer is right, but column {} of the result is {:.6g}, and "
          "should be {:.6g} +- {:.2g}.\n",
          token, column, actual, expected, bound)};
    }
    check.squared_error += (actual - expected) * (actual - expected);
    check.squared_reference += expected * expected;
  }
  return check;
}

}  // namespace

CheckResult check_layer(const LayerData& data, const LayerResult& result) {
  constexpr int64_t kMostProducts = int64_t{1} << 29;
  constexpr int64_t kFewestTokens = 16;
  const Shape& shape = data.shape;
  const int64_t products = 3 * shape.n * shape.k * std::max(shape.top, 1);
  const int64_t count = std::min(shape.m, std::max(kMostProducts / products, kFewestTokens));
  std::vector<TokenCheck> tokens(count);
  parallel_for(count, [&](int64_t i) {
    tokens[i] = check_token(data, result, i * (shape.m - 1) / std::max<int64_t>(count - 1, 1));
  });

  TokenCheck all;
  for (const TokenCheck& token : tokens) {
    if (all.failure.empty()) all.failure = token.failure;
    all.squared_error += token.squared_error;
    all.squared_reference += token.squared_reference;
  }
  const int64_t unwritten = std::ranges::find(result.out, kUnwritten) - result.out.begin();
  if (all.failure.empty() && unwritten < std::ssize(result.out)) {
    all.failure = fmt::format("For token {}, column {} of the result was never written.\n",
                              unwritten / shape.k, unwritten % shape.k);
  }
  if (!all.failure.empty())
    return {.shape = shape, .relative_error = NAN, .difference = all.failure};
  return {shape, relative_error(all.squared_error, all.squared_reference)};
}

}  // namespace stepgemm
