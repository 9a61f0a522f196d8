// Integer arithmetic.
#include <algorithm>

#include "common/emulator/from_ptx/decoder.h"

namespace emulator::from_ptx {
namespace {

// `function` takes and gives numbers, and is applied to each element of the operands.
template <typename Function>
Action binary(Decoder& in, Type type, Function function) {
  const auto on_bits = [=](uint64_t a, uint64_t b) {
    return function(type.integer(a), type.integer(b));
  };
  return in.compute([=](uint64_t a, uint64_t b) { return type.map(on_bits, a, b); }, type, type);
}

Integer product(Integer a, Integer b) {
  __extension__ using Wrapping = unsigned __int128;
  return static_cast<Integer>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
}

// add.cc, addc, sub.cc, subc, mad.cc and madc, where `terms` reads the sum's two terms.
using Terms = std::function<std::pair<uint64_t, uint64_t>(Context&)>;
Action with_carry(Decoder& in, Type type, Slot d, const Terms& terms) {
  const bool reads = in.statement.opcode.ends_with('c');
  const bool writes = in.take("cc");
  const int sign = in.statement.opcode.starts_with("sub") ? -1 : 1;
  return [=, mask = low_bits(type.bits)](Context& context) {
    const auto [a, b] = terms(context);
    const Integer sum =
        Integer{a & mask} + sign * (Integer{b & mask} + (reads && context.carry ? 1 : 0));
    context.set(d, static_cast<uint64_t>(sum));
    if (writes) context.carry = sum < 0 || sum > mask;
  };
}

bool uses_carry(const Decoder& in) {
  return in.statement.opcode.ends_with('c') || std::ranges::count(in.statement.modifiers, "cc") > 0;
}

Action add(Decoder& in) {
  const Type type = in.take_integer_type();
  const int sign = in.statement.opcode.starts_with("sub") ? -1 : 1;
  if (uses_carry(in)) {
    const Slot d = in.destination();
    return with_carry(in, type, d, [a = in.source(type), b = in.source(type)](Context& context) {
      return std::pair(context.get(a), context.get(b));
    });
  }
  if (in.take("sat")) {
    return binary(in, type, [=](Integer a, Integer b) {
      return std::clamp(a + sign * b, type.least(), type.most());
    });
  }
  if (type.elements > 1)
    return binary(in, type, [=](Integer a, Integer b) { return a + sign * b; });
  if (sign < 0) return in.compute(std::minus<uint64_t>(), type, type);
  return in.compute(std::plus<uint64_t>(), type, type);
}

// mul and mad, of whole registers or of their low 24 bits.
Action multiply(Decoder& in) {
  constexpr int kShortBits = 24;
  constexpr int kShortHighShift = 16;
  Type type = in.take_integer_type();
  const bool is_short = in.statement.opcode.ends_with("24");
  const int shift =
      in.require<int>({{"lo", 0}, {"wide", 0}, {"hi", is_short ? kShortHighShift : type.bits}});
  if (is_short) type.bits = kShortBits;
  const auto part = [=](uint64_t a, uint64_t b) {
    return static_cast<uint64_t>(product(type.integer(a), type.integer(b)) >> shift);
  };
  if (in.statement.opcode.starts_with("mul")) return in.compute(part, type, type);
  if (!uses_carry(in)) {
    return in.compute([=](uint64_t a, uint64_t b, uint64_t c) { return part(a, b) + c; }, type,
                      type, type);
  }
  const Slot d = in.destination();
  return with_carry(
      in, type, d,
      [=, a = in.source(type), b = in.source(type), c = in.source(type)](Context& context) {
        return std::pair(part(context.get(a), context.get(b)), context.get(c));
      });
}

// A card does not trap at a division by zero. It gives all ones.
Action divide(Decoder& in) {
  const bool gives_remainder = in.statement.opcode == "rem";
  return binary(in, in.take_integer_type(), [=](Integer a, Integer b) -> Integer {
    if (b == 0) return -1;
    return gives_remainder ? a % b : a / b;
  });
}

Action extreme(Decoder& in) {
  const Type type = in.take_integer_type();
  const Integer floor = in.take("relu") ? 0 : type.least();
  return binary(in, type, [=, is_max = in.statement.opcode == "max"](Integer a, Integer b) {
    return std::max(floor, is_max ? std::max(a, b) : std::min(a, b));
  });
}

Action change_sign(Decoder& in) {
  const Type type = in.take_integer_type();
  const bool is_abs = in.statement.opcode == "abs";
  return in.compute([=](uint64_t a) { return is_abs && type.integer(a) > 0 ? a : -a; }, type);
}

Action sum_of_difference(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(
      [=](uint64_t a, uint64_t b, uint64_t c) {
        return c + (type.integer(a) < type.integer(b) ? b - a : a - b);
      },
      type, type, type);
}

// dp4a, and dp2a with its 16-bit elements of a.
Action dot_product(Decoder& in) {
  const int terms = in.statement.opcode == "dp4a" ? 4 : 2;
  const int b_shift = terms == 4 ? 0 : in.require<int>({{"lo", 0}, {"hi", 2 * CHAR_BIT}});
  const Type a_type = {in.take_integer_type().kind, kU32.bits / terms};
  const Type b_type = {in.take_integer_type().kind, CHAR_BIT};
  return in.compute(
      [=](uint64_t a, uint64_t b, Integer sum) {
        for (int i = 0; i < terms; ++i) {
          sum +=
              a_type.integer(a >> i * a_type.bits) * b_type.integer(b >> (b_shift + i * CHAR_BIT));
        }
        return sum;
      },
      kU32, kU32, kU32);
}

}  // namespace

Opcodes integer_opcodes() {
  return {
      {"add", add},          {"addc", add},
      {"sub", add},          {"subc", add},
      {"mul", multiply},     {"mad", multiply},
      {"madc", multiply},    {"mul24", multiply},
      {"mad24", multiply},   {"div", divide},
      {"rem", divide},       {"min", extreme},
      {"max", extreme},      {"abs", change_sign},
      {"neg", change_sign},  {"sad", sum_of_difference},
      {"dp4a", dot_product}, {"dp2a", dot_product},
  };
}

}  // namespace emulator::from_ptx
