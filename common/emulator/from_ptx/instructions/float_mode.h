// How a floating-point instruction reads its operands and rounds its result.
#pragma once

#include <algorithm>
#include <cmath>

#include "common/emulator/from_ptx/decoder.h"

namespace emulator::from_ptx {

struct FloatMode {
  // Takes the modifiers that all such instructions have in common.
  FloatMode(Decoder& in, Type own_type)
      : type(own_type),
        rounding(in.take_rounding().value_or(Rounding::kNearestEven)),
        smallest(in.take("ftz") ? smallest_normal(type) : 0),
        clamps_to_unit(in.take("sat")),
        is_relu(in.take("relu")),
        stays_finite(in.take("satfinite")) {}
  explicit FloatMode(Decoder& in) : FloatMode(in, in.take_float_type()) {}

  static double smallest_normal(Type type) {
    return type.is_double() ? std::numeric_limits<double>::min() : type.format.smallest_normal();
  }

  [[nodiscard]] double flushed(double value) const {
    return std::abs(value) < smallest ? std::copysign(0.0, value) : value;
  }
  [[nodiscard]] double read(uint64_t bits) const { return flushed(type.real(bits)); }
  [[nodiscard]] uint64_t write(double value) const {
    if (clamps_to_unit) value = value > 0 ? std::min(value, 1.0) : 0;
    if (is_relu && value <= 0) value = 0;
    const uint64_t bits = type.round(value, rounding, stays_finite);
    return std::abs(value) < smallest ? type.round(read(bits)) : bits;
  }

  Type type;
  Rounding rounding;
  double smallest;  // that is not flushed to zero
  bool clamps_to_unit;
  bool is_relu;
  bool stays_finite;
};

// The sum, with its last bit set if it is not exact. It then rounds to any narrower format as the
// exact sum would.
inline double sum_rounded_to_odd(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  const double error = (a - (sum - b_part)) + (b - b_part);
  const auto bits = std::bit_cast<uint64_t>(sum);
  if (!(error < 0 || error > 0)) return sum;
  return std::bit_cast<double>((bits - uint64_t{(error < 0) != (sum < 0)}) | 1);
}

// Runs an operation on FP64 numbers under the host's own rounding of that kind.
double in_host_rounding(Rounding rounding, const std::function<double()>& operation);

}  // namespace emulator::from_ptx
