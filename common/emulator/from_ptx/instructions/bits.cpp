// Logic, shifts, and the instructions that count or rearrange bits.
#include <algorithm>
#include <bit>

#include "common/emulator/from_ptx/decoder.h"

namespace emulator::from_ptx {
namespace {

constexpr uint64_t kNotFound = UINT32_MAX;

template <typename Operation>
Action logic(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(Operation(), type, type);
}

Action invert(Decoder& in) { return in.compute(std::bit_not<uint64_t>(), in.take_integer_type()); }

Action is_zero(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute([=](uint64_t a) { return type.integer(a) == 0; }, type);
}

Action lookup_logic(Decoder& in) {
  in.take_integer_type();
  return in.compute(
      [](uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
        uint64_t result = 0;
        for_each_bit(table & UINT8_MAX, [&](int row) {
          result |=
              ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
        });
        return result;
      },
      kU32, kU32, kU32, kU32);
}

Action shift(Decoder& in) {
  const Type type = in.take_integer_type();
  const auto limited = [](uint64_t count) { return std::min<uint32_t>(count, kRegisterBits); };
  if (in.statement.opcode == "shl") {
    return in.compute([=](Integer a, uint64_t count) { return a << limited(count); }, type, kU32);
  }
  return in.compute([=](uint64_t a, uint64_t count) { return type.integer(a) >> limited(count); },
                    type, kU32);
}

// Takes .clamp or .wrap, and gives what that does to a count of bits.
auto take_limit(Decoder& in) {
  return [clamps = in.require<bool>({{"clamp", true}, {"wrap", false}})](uint32_t count) {
    return clamps ? std::min<uint32_t>(count, kU32.bits) : count % kU32.bits;
  };
}

uint64_t concatenated(uint32_t low, uint64_t high) { return high << kU32.bits | low; }

Action funnel_shift(Decoder& in) {
  in.take_integer_type();
  const bool is_left = in.require<bool>({{"l", true}, {"r", false}});
  return in.compute(
      [=, limited = take_limit(in)](uint64_t low, uint64_t high, uint64_t count) {
        return concatenated(low, high) >> (is_left ? kU32.bits - limited(count) : limited(count));
      },
      kU32, kU32, kU32);
}

Action bit_mask(Decoder& in) {
  in.take_integer_type();
  return in.compute(
      [limited = take_limit(in)](uint64_t first, uint64_t count) {
        return low_bits(limited(count)) << limited(first);
      },
      kU32, kU32);
}

Action extend(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(
      [=, limited = take_limit(in)](uint64_t a, uint64_t count) {
        return limited(count) == 0 ? 0
                                   : Type{type.kind, static_cast<int>(limited(count))}.integer(a);
      },
      type, kU32);
}

Action count_ones(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute([=](uint64_t a) { return std::popcount(a & low_bits(type.bits)); }, type);
}

Action count_leading_zeros(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute([=](uint64_t a) { return type.bits - std::bit_width(a & low_bits(type.bits)); },
                    type);
}

Action find_highest_bit(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(
      [=, gives_shift = in.take("shiftamt")](uint64_t a) -> uint64_t {
        const int width = std::bit_width((type.integer(a) < 0 ? ~a : a) & low_bits(type.bits));
        if (width == 0) return kNotFound;
        return gives_shift ? type.bits - width : width - 1;
      },
      type);
}

Action find_nth_bit(Decoder& in) {
  in.take_integer_type();
  return in.compute(
      [](uint64_t mask, uint32_t place, int32_t offset) -> uint64_t {
        if (offset == 0) return place < kU32.bits && (mask >> place & 1) != 0 ? place : kNotFound;
        const int step = offset > 0 ? 1 : -1;
        for (; place < kU32.bits; place += step) {
          if ((mask >> place & 1) != 0) offset -= step;
          if (offset == 0) return place;
        }
        return kNotFound;
      },
      kU32, kU32, kS32);
}

Action reverse(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(
      [=](uint64_t a) {
        uint64_t reversed = 0;
        for (int i = 0; i < type.bits; ++i) reversed = reversed << 1 | (a >> i & 1);
        return reversed;
      },
      type);
}

Action extract_field(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(
      [=](uint64_t a, uint8_t first, uint8_t count) -> Integer {
        if (count == 0) return 0;
        const Integer field = type.integer(a) >> std::min<int>(first, type.bits);
        return Type{type.kind, std::min<int>(count, type.bits)}.integer(
            static_cast<uint64_t>(field));
      },
      type, kU32, kU32);
}

Action insert_field(Decoder& in) {
  const Type type = in.take_integer_type();
  return in.compute(
      [=](uint64_t field, uint64_t into, uint8_t first, uint8_t count) {
        if (first >= type.bits) return into;
        const uint64_t mask = low_bits(count) << first;
        return (into & ~mask) | (field << first & mask);
      },
      type, type, kU32, kU32);
}

// Each of the selector's four digits names a byte, and says whether only its sign is wanted.
Action permute(Decoder& in) {
  using Selectors = std::array<uint64_t, 4>;
  constexpr int kDigitBits = 4;
  constexpr uint64_t kSignOnly = 8;
  in.take_integer_type();
  const auto fixed = in.take<Selectors>({{"f4e", {0x3210, 0x4321, 0x5432, 0x6543}},
                                         {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
                                         {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}},
                                         {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
                                         {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}},
                                         {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}}});
  return in.compute(
      [=](uint64_t low, uint64_t high, uint64_t selector) {
        if (fixed) selector = (*fixed)[selector % fixed->size()];
        uint64_t result = 0;
        for (int bit = 0; bit < kU32.bits; bit += CHAR_BIT, selector >>= kDigitBits) {
          auto byte =
              static_cast<uint8_t>(concatenated(low, high) >> selector % kSignOnly * CHAR_BIT);
          if ((selector & kSignOnly) != 0) byte = byte > INT8_MAX ? UINT8_MAX : 0;
          result |= uint64_t{byte} << bit;
        }
        return result;
      },
      kU32, kU32, kU32);
}

}  // namespace

Opcodes bit_opcodes() {
  return {{"and", logic<std::bit_and<uint64_t>>},
          {"or", logic<std::bit_or<uint64_t>>},
          {"xor", logic<std::bit_xor<uint64_t>>},
          {"not", invert},
          {"cnot", is_zero},
          {"lop3", lookup_logic},
          {"shl", shift},
          {"shr", shift},
          {"shf", funnel_shift},
          {"bmsk", bit_mask},
          {"szext", extend},
          {"popc", count_ones},
          {"clz", count_leading_zeros},
          {"bfind", find_highest_bit},
          {"fns", find_nth_bit},
          {"brev", reverse},
          {"bfe", extract_field},
          {"bfi", insert_field},
          {"prmt", permute}};
}

}  // namespace emulator::from_ptx
