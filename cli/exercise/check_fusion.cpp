#include "cli/exercise/check_fusion.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <set>

#include "bench/check/device_gemm.h"
#include "common/numerics/formats.h"
#include "common/numerics/random_values.h"
#include "common/numerics/test_data.h"
#include "common/runtime/emulator_device.h"

namespace stepgemm::exercise {
namespace {

// No error bound holds for any function. So these have small whole values and powers of two as
// scales, which every order of summing adds up exactly.
Operands exact_operands(const Shape& shape) {
  constexpr int kValues = 5;
  constexpr int kScales = 3;
  Operands operands = test_operands(shape, Recipe::kBlock, DataKind::kNormal);
  uint64_t drawn = 0;
  const auto draw = [&](int choices) {
    return static_cast<int>(random_bits(0, drawn++) % choices);
  };
  for (auto* values : {&operands.a, &operands.b}) {
    for (uint8_t& value : *values) value = float_to_e4m3(static_cast<float>(draw(kValues) - 2));
  }
  for (auto* scales : {&operands.a_scales, &operands.b_scales}) {
    for (float& scale : *scales) scale = std::ldexp(1.0F, -1 - draw(kScales));
  }
  return operands;
}

std::vector<float> exact_sums(const Operands& operands) {
  const Shape& shape = operands.shape;
  const ScaleLayout of_a(Recipe::kBlock, Side::kA, shape.m, shape.k);
  const ScaleLayout of_b(Recipe::kBlock, Side::kB, shape.n, shape.k);
  std::vector<float> sums(shape.m * shape.n);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const auto [row, column] = std::div(i, shape.n);
    for (int64_t k = 0; k < shape.k; ++k) {
      sums[i] += e4m3_to_float(operands.a[row * shape.k + k]) *
                 e4m3_to_float(operands.b[column * shape.k + k]) *
                 operands.a_scales[of_a.index(row, k)] * operands.b_scales[of_b.index(column, k)];
    }
  }
  return sums;
}

// On an emulator of its own, so that this launch is not counted.
std::vector<float> apply_function(const Contender& contender, std::vector<float> values,
                                  const Shape& shape) {
  const auto device = open_emulator();
  const auto file = contender.source.file.parent_path() / "reference.cu";
  const Buffer borrowed =
      device->borrow(values.data(), std::span(values).size_bytes(), Permission::kReadAndWrite);
  device->launch({.kernel = device->compile({.file = file, .entry = "reference"}),
                  .blocks = shape.m,
                  .arguments = arguments(values.data(), static_cast<int>(shape.n))});
  device->synchronize();
  return values;
}

}  // namespace

std::string check_fusion(Device& device, const Contender& contender, const Shape& shape) {
  const Operands operands = exact_operands(shape);
  const std::vector<float> sums = exact_sums(operands);
  const std::vector<float> wanted = apply_function(contender, sums, shape);
  if (wanted == sums) return "Your epilogue changes no sum. Give it something to do.\n";
  std::set<uint16_t> distinct;
  for (const float value : wanted) distinct.insert(float_to_bf16(value));
  if (distinct.size() == 1) return "Your epilogue gives one value for all sums. Let it use them.\n";

  DeviceGemm buffers(device, operands);
  device.launch(buffers.launch_of(contender.plan(device, shape)));
  device.synchronize();
  const std::vector<uint16_t> d = buffers.download_output();
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const float expected = bf16_to_float(float_to_bf16(wanted[i]));
    if (bf16_to_float(d[i]) == expected) continue;
    return fmt::format(
        "Wrong elements: at row {}, column {}, D holds {}, but epilogue({}) is {}.\n", i / shape.n,
        i % shape.n, bf16_to_float(d[i]), sums[i], expected);
  }
  return "";
}

}  // namespace stepgemm::exercise
