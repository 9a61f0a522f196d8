// The model is that of MMA-Sim (arXiv 2511.10909). For each element of D:
//  1. The terms are the incoming accumulator and the exact products. A product's exponent is the
//     sum of its inputs' exponents, and a subnormal input counts as the smallest normal one.
//  2. With E the largest exponent of a nonzero term, each is truncated to a multiple of 2^(E - F).
//  3. They are added exactly, and the sum is truncated.
// An exponent is held here as the power of two that it stands for, and as 0 for a zero. The sum of
// two exponents is then a product, and the loops over K are plain vector arithmetic.
#include "common/emulator/tensor_core.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "common/numerics/formats.h"

#ifdef __x86_64__
#define FOR_EACH_VECTOR_UNIT [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define FOR_EACH_VECTOR_UNIT
#endif

namespace emulator {
namespace {

using stepgemm::kFp32Infinity;

constexpr uint32_t kNanResult = 0x7FFF'FFFF;
constexpr float kSmallestNormal = std::numeric_limits<float>::min();

template <typename T>
using Lanes [[gnu::vector_size(kSlabRows * sizeof(T))]] = T;

struct Input {
  float value;
  float power;
};

constexpr Input classify(float value, float smallest_normal) {
  const auto power = std::bit_cast<float>(std::bit_cast<uint32_t>(value) & kFp32Infinity);
  return {value, value == 0 ? 0 : std::max(power, smallest_normal)};
}

struct E4m3 {
  using Real = float;  // holds every product exactly
  using Sum = int32_t;
  static constexpr int kTerms = 32;
  static constexpr int kAlignedBits = 13;  // F
  static constexpr int kResultBits = 13;

  static constexpr auto kInputs = [] {
    std::array<Input, 256> inputs = {};
    for (size_t bits = 0; bits < inputs.size(); ++bits) {
      inputs[bits] = classify(stepgemm::e4m3_to_float(bits), stepgemm::kE4m3MinNormal);
    }
    return inputs;
  }();
  static const Input& input(const OperandRow& row, int k) { return kInputs[row[k]]; }
};

struct Bf16 {
  using Real = double;
  using Sum = int64_t;
  static constexpr int kTerms = 16;
  static constexpr int kAlignedBits = 25;
  static constexpr int kResultBits = 23;

  static Input input(const OperandRow& row, int k) {
    return classify(stepgemm::bf16_to_float(row[2 * k] | row[2 * k + 1] << 8), kSmallestNormal);
  }
};

// Rounds toward zero, to `bits` fraction bits.
float truncate(double value, int bits) {
  const int dropped = std::numeric_limits<double>::digits - 1 - bits;
  return static_cast<float>(
      std::bit_cast<double>(std::bit_cast<uint64_t>(value) >> dropped << dropped));
}

template <typename Format>
void multiply(std::span<const OperandRow, kSlabRows> a, std::span<const OperandRow> b,
              std::span<SlabColumn> d) {
  using Real = typename Format::Real;
  using Reals = Lanes<Real>;
  using Sums = Lanes<typename Format::Sum>;
  constexpr Real kUnits = 1 << Format::kAlignedBits;  // in 2^E

  Reals a_values[Format::kTerms];
  Reals a_powers[Format::kTerms];
  for (int k = 0; k < Format::kTerms; ++k) {
    for (int row = 0; row < kSlabRows; ++row) {
      a_values[k][row] = Format::input(a[row], k).value;
      a_powers[k][row] = Format::input(a[row], k).power;
    }
  }

  for (size_t column = 0; column < b.size(); ++column) {
    Lanes<float> incoming;
    std::memcpy(&incoming, &d[column], sizeof(incoming));
    const auto incoming_power = Lanes<float>(Lanes<uint32_t>(incoming) & kFp32Infinity);
    const Reals c = __builtin_convertvector(incoming, Reals);

    Reals power = __builtin_convertvector(incoming_power, Reals);
    power = power > kSmallestNormal ? power : kSmallestNormal;
    Reals ordinary_sum = c;  // only to find NaNs and infinities
#pragma GCC unroll 32
    for (int k = 0; k < Format::kTerms; ++k) {
      const Input& input = Format::input(b[column], k);
      const Reals product_power = a_powers[k] * Real{input.power};
      power = power > product_power ? power : product_power;
      ordinary_sum += a_values[k] * Real{input.value};
    }

    // The scale overflows only where all products are zero, and is then not needed for them.
    Reals scale = kUnits / power;
    scale = scale < std::numeric_limits<Real>::max() ? scale : 0;
    Sums sum = __builtin_convertvector(c / power * kUnits, Sums);
#pragma GCC unroll 32
    for (int k = 0; k < Format::kTerms; ++k) {
      const Reals product = a_values[k] * Real{Format::input(b[column], k).value};
      sum += __builtin_convertvector(product * scale, Sums);
    }

    for (int row = 0; row < kSlabRows; ++row) {
      const Real ordinary = ordinary_sum[row];
      float result =
          truncate(static_cast<double>(sum[row]) * power[row] / kUnits, Format::kResultBits);
      if (!std::isfinite(ordinary)) {
        result = std::isnan(ordinary) ? std::bit_cast<float>(kNanResult) : ordinary;
      }
      d[column][row] = result;
    }
  }
}

}  // namespace

FOR_EACH_VECTOR_UNIT void multiply_e4m3(std::span<const OperandRow, kSlabRows> a,
                                        std::span<const OperandRow> b, std::span<SlabColumn> d) {
  multiply<E4m3>(a, b, d);
}

void multiply_bf16(std::span<const OperandRow, kSlabRows> a, std::span<const OperandRow> b,
                   std::span<SlabColumn> d) {
  multiply<Bf16>(a, b, d);
}

}  // namespace emulator
