#include "common/emulator/from_ptx/instructions/updates.h"

#include <cmath>

namespace emulator::from_ptx {

Update::Operation Update::take(Decoder& in) {
  return in.require<Operation>({{"and", kAnd},
                                {"or", kOr},
                                {"xor", kXor},
                                {"exch", kExchange},
                                {"add", kAdd},
                                {"inc", kIncrement},
                                {"dec", kDecrement},
                                {"min", kMin},
                                {"max", kMax}});
}

uint64_t Update::operator()(uint64_t old, uint64_t value) const {
  const auto on_floats = [&](uint64_t a_bits, uint64_t b_bits) {
    const auto flushed = [&](double x) {
      return flushes && std::abs(x) < kFloat32.smallest_normal() ? std::copysign(0.0, x) : x;
    };
    const double a = flushed(type.real(a_bits));
    const double b = flushed(type.real(b_bits));
    return type.round(operation == kAdd   ? flushed(a + b)
                      : operation == kMin ? std::fmin(a, b)
                                          : std::fmax(a, b));
  };
  if (type.kind == Type::kFloat) return type.map(on_floats, old, value);
  const Integer a = type.integer(old);
  const Integer b = type.integer(value);
  switch (operation) {
    case kAnd:
      return old & value;
    case kOr:
      return old | value;
    case kXor:
      return old ^ value;
    case kAdd:
      return old + value;
    case kIncrement:
      return a >= b ? 0 : old + 1;
    case kDecrement:
      return a == 0 || a > b ? value : old - 1;
    case kMin:
      return a < b ? old : value;
    case kMax:
      return a > b ? old : value;
    default:
      return value;
  }
}

}  // namespace emulator::from_ptx
