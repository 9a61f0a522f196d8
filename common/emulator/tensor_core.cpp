// The model is that of MMA-Sim (arXiv 2511.10909). For each element of D:
//  1. The terms are the incoming accumulator and the exact products. A product's exponent is the
//     sum of its inputs' exponents, and a subnormal input counts as the smallest normal one.
//  2. With E the largest exponent of a nonzero term, but at least -133, each is truncated to a
//     multiple of 2^(E - F).
//  3. They are added exactly. The sum is truncated to FP32, or rounded to FP16. A zero is +0.
// An exponent is held here as the power of two that it stands for, and as 0 for a zero. The sum of
// two exponents is then a product, and the loops over K are plain vector arithmetic.
#include "common/emulator/tensor_core.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "common/emulator/float_formats.h"
#include "common/numerics/formats.h"

// Clang does not take the two attributes together.
#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_VECTOR_UNIT [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define FOR_EACH_VECTOR_UNIT
#endif

namespace emulator {
namespace {

using stepgemm::kFp32Infinity;

constexpr float kSmallestNormal = std::numeric_limits<float>::min();
constexpr float kSmallestNormalHalf = 0x1p-14F;

template <typename T>
using Lanes [[gnu::vector_size(kSlabRows * sizeof(T))]] = T;

struct Input {
  float value;
  float power;
};

Input classify(float value, float smallest_normal) {
  const auto power = std::bit_cast<float>(std::bit_cast<uint32_t>(value) & kFp32Infinity);
  return {value, value == 0 ? 0 : std::max(power, smallest_normal)};
}

Input classify_half(uint16_t bits) {
  return classify(stepgemm::fp16_to_float(bits), kSmallestNormalHalf);
}

std::array<Input, 256> table_of(FloatFormat format) {
  std::array<Input, 256> inputs = {};
  for (uint32_t bits = 0; bits < inputs.size(); ++bits) {
    inputs[bits] = classify(static_cast<float>(value_of(format, bits)),
                            static_cast<float>(format.smallest_normal()));
  }
  return inputs;
}

struct EightBitPath {
  using Real = float;  // holds every product exactly
  using Sum = int32_t;
  static constexpr int kTerms = 32;
  static constexpr int kAlignedBits = 13;  // F
  static constexpr int kResultBits = 13;
  static constexpr Real kLeastPower = kSmallestNormal;  // no product is that small

  static std::array<Input, kTerms> inputs(InputFormat format, const OperandRow& row) {
    static const std::array kTables = {table_of(kE4m3), table_of(kE5m2)};
    const auto& table = kTables[format == InputFormat::kE4m3 ? 0 : 1];
    std::array<Input, kTerms> inputs;
    std::ranges::transform(row, inputs.begin(), [&](uint8_t bits) { return table[bits]; });
    return inputs;
  }
};

struct WidePath {
  using Real = double;
  using Sum = double;
  static constexpr int kTerms = 16;
  static constexpr int kAlignedBits = 25;
  static constexpr int kResultBits = 23;
  static constexpr Real kLeastPower = 0x1p-133;

  static std::array<Input, kTerms> inputs(InputFormat format, const OperandRow& row) {
    std::array<Input, kTerms> inputs = {};
    if (format == InputFormat::kTf32) {
      constexpr int kIgnored = kFloat32.bits() - kTfloat32.bits();
      std::ranges::transform(
          std::bit_cast<std::array<uint32_t, kTerms / 2>>(row), inputs.begin(), [](uint32_t bits) {
            return classify(std::bit_cast<float>(bits >> kIgnored << kIgnored), kSmallestNormal);
          });
      return inputs;
    }
    std::ranges::transform(std::bit_cast<std::array<uint16_t, kTerms>>(row), inputs.begin(),
                           [&](uint16_t bits) {
                             return format == InputFormat::kF16
                                        ? classify_half(bits)
                                        : classify(stepgemm::bf16_to_float(bits), kSmallestNormal);
                           });
    return inputs;
  }
};

// Rounds toward zero, to `bits` fraction bits.
uint32_t truncate(double value, int bits) {
  if (value != 0 && std::abs(value) < kSmallestNormal) {
    return bits_of(kFloat32, value, Rounding::kTowardZero);
  }
  const int dropped = std::numeric_limits<double>::digits - 1 - bits;
  return std::bit_cast<uint32_t>(static_cast<float>(
      std::bit_cast<double>(std::bit_cast<uint64_t>(value) >> dropped << dropped)));
}

template <typename Path>
void multiply_floats(const Arithmetic& arithmetic, std::span<const OperandRow, kSlabRows> a,
                     std::span<const OperandRow> b, std::span<SlabColumn> d) {
  using Real = typename Path::Real;
  using Reals = Lanes<Real>;
  using Sums = Lanes<typename Path::Sum>;
  constexpr Real kUnits = 1 << Path::kAlignedBits;  // in 2^E
  const bool has_half_sums = arithmetic.sum == SumFormat::kF16;

  Reals a_values[Path::kTerms];
  Reals a_powers[Path::kTerms];
  for (int row = 0; row < kSlabRows; ++row) {
    const auto inputs = Path::inputs(arithmetic.a, a[row]);
    for (int k = 0; k < Path::kTerms; ++k) {
      a_values[k][row] = arithmetic.negates ? -inputs[k].value : inputs[k].value;
      a_powers[k][row] = inputs[k].power;
    }
  }

  for (size_t column = 0; column < b.size(); ++column) {
    const auto inputs = Path::inputs(arithmetic.b, b[column]);
    Lanes<float> incoming;
    std::memcpy(&incoming, &d[column], sizeof(incoming));
    auto incoming_power = Lanes<float>(Lanes<uint32_t>(incoming) & kFp32Infinity);
    for (int row = 0; has_half_sums && row < kSlabRows; ++row) {
      incoming[row] = classify_half(d[column][row]).value;
      incoming_power[row] = classify_half(d[column][row]).power;
    }
    const Reals c = __builtin_convertvector(incoming, Reals);

    Reals power = __builtin_convertvector(incoming_power, Reals);
    const Reals least_power = c == 0 ? Path::kLeastPower : Reals{} + kSmallestNormal;
    power = power > least_power ? power : least_power;
    Reals ordinary_sum = c;  // only to find NaNs and infinities
#pragma GCC unroll 32
    for (int k = 0; k < Path::kTerms; ++k) {
      const Reals product_power = a_powers[k] * Real{inputs[k].power};
      power = power > product_power ? power : product_power;
      ordinary_sum += a_values[k] * Real{inputs[k].value};
    }

    // The scale overflows only where all products are zero, and is then not needed for them.
    Reals scale = kUnits / power;
    scale = scale < std::numeric_limits<Real>::max() ? scale : 0;
    Sums sum = {};
    const auto add_truncated = [&](const Reals& units) {
      sum += __builtin_convertvector(__builtin_convertvector(units, Lanes<int32_t>), Sums);
    };
    add_truncated(c / power * kUnits);
#pragma GCC unroll 32
    for (int k = 0; k < Path::kTerms; ++k) {
      add_truncated(a_values[k] * Real{inputs[k].value} * scale);
    }

    for (int row = 0; row < kSlabRows; ++row) {
      const double exact = static_cast<double>(sum[row]) * power[row] / kUnits;
      if (!std::isfinite(ordinary_sum[row])) {
        d[column][row] = bits_of(has_half_sums ? kFloat16 : kFloat32, ordinary_sum[row]);
      } else {
        const uint32_t bits =
            has_half_sums ? bits_of(kFloat16, exact) : truncate(exact, Path::kResultBits);
        d[column][row] = bits == (has_half_sums ? kFloat16 : kFloat32).sign() ? 0 : bits;
      }
    }
  }
}

void multiply_integers(const Arithmetic& arithmetic, std::span<const OperandRow, kSlabRows> a,
                       std::span<const OperandRow> b, std::span<SlabColumn> d) {
  const auto value = [](InputFormat format, uint8_t bits) -> int {
    return format == InputFormat::kS8 ? static_cast<int8_t>(bits) : bits;
  };
  for (size_t column = 0; column < b.size(); ++column) {
    for (int row = 0; row < kSlabRows; ++row) {
      int64_t sum = static_cast<int32_t>(d[column][row]);
      for (size_t k = 0; k < sizeof(OperandRow); ++k) {
        sum += int64_t{value(arithmetic.a, a[row][k])} * value(arithmetic.b, b[column][k]);
      }
      if (arithmetic.sum == SumFormat::kSaturatedS32) {
        sum = std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX);
      }
      d[column][row] = static_cast<uint32_t>(sum);
    }
  }
}

FOR_EACH_VECTOR_UNIT void multiply_in_vectors(const Arithmetic& arithmetic,
                                              std::span<const OperandRow, kSlabRows> a,
                                              std::span<const OperandRow> b,
                                              std::span<SlabColumn> d) {
  if (arithmetic.sum >= SumFormat::kS32) {
    multiply_integers(arithmetic, a, b, d);
  } else if (bytes_of(arithmetic.a) == 1) {
    multiply_floats<EightBitPath>(arithmetic, a, b, d);
  } else {
    multiply_floats<WidePath>(arithmetic, a, b, d);
  }
}

}  // namespace

void multiply_slab(const Arithmetic& arithmetic, std::span<const OperandRow, kSlabRows> a,
                   std::span<const OperandRow> b, std::span<SlabColumn> d) {
  multiply_in_vectors(arithmetic, a, b, d);
}

}  // namespace emulator
