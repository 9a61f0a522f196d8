#include "common/emulator/float_formats.h"

#include <algorithm>
#include <cmath>

namespace emulator {
namespace {

// The fields of the first magnitude that is not finite.
uint32_t end_of_finite(FloatFormat format) {
  return format.has_infinity ? format.nan() >> format.fraction_bits << format.fraction_bits
                             : format.nan();
}

}  // namespace

double FloatFormat::smallest_normal() const { return std::ldexp(1.0, 1 - bias()); }

double round_to_integer(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kTowardZero:
      return std::trunc(value);
    case Rounding::kDown:
      return std::floor(value);
    case Rounding::kUp:
      return std::ceil(value);
    case Rounding::kNearestAway:
      return std::round(value);
    default:
      return std::rint(value);
  }
}

double value_of(FloatFormat format, uint32_t bits) {
  const uint32_t fields = bits & format.nan();
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  if (fields >= end_of_finite(format)) {
    return fields == end_of_finite(format) && format.has_infinity ? sign * HUGE_VAL : NAN;
  }
  // Subnormal numbers are as far apart as those with an exponent field of 1.
  const int exponent = std::max(static_cast<int>(fields >> format.fraction_bits), 1);
  const uint32_t units = fields - ((exponent - 1) << format.fraction_bits);
  return std::ldexp(sign * units, exponent - format.bias() - format.fraction_bits);
}

uint32_t bits_of(FloatFormat format, double value, Rounding rounding, bool saturates) {
  if (std::isnan(value)) return format.nan();
  const uint32_t sign = std::signbit(value) ? format.sign() : 0;
  const uint32_t end = end_of_finite(format);
  if (std::isinf(value)) return sign | (saturates ? end - 1 : end);

  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  const double units =
      std::abs(round_to_integer(std::ldexp(value, format.fraction_bits - exponent), rounding));
  // The leading one, and a carry out of the fraction, add to the exponent's field.
  const uint64_t fields = (uint64_t(exponent + format.bias() - 1) << format.fraction_bits) +
                          static_cast<uint64_t>(units);
  if (fields < end) return sign | static_cast<uint32_t>(fields);
  const bool rounds_inward = rounding == Rounding::kTowardZero ||
                             rounding == (sign != 0 ? Rounding::kUp : Rounding::kDown);
  return sign | (saturates || rounds_inward ? end - 1 : end);
}

}  // namespace emulator
