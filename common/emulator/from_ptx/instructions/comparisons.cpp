// Comparisons of any type, and the choices that follow them.
#include <cmath>

#include "common/emulator/from_ptx/decoder.h"

namespace emulator::from_ptx {
namespace {

enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// `a OP b`, and perhaps a third predicate that is combined with it.
class Comparison {
 public:
  Comparison(Decoder& in, Type type)
      : type_(type),
        smallest_(in.take("ftz") ? type.format.smallest_normal() : 0),
        accepted_(in.require<int>({{"eq", kEqual},
                                   {"ne", kLess | kGreater},
                                   {"lt", kLess},
                                   {"lo", kLess},
                                   {"le", kLess | kEqual},
                                   {"ls", kLess | kEqual},
                                   {"gt", kGreater},
                                   {"hi", kGreater},
                                   {"ge", kGreater | kEqual},
                                   {"hs", kGreater | kEqual},
                                   {"equ", kEqual | kUnordered},
                                   {"neu", kLess | kGreater | kUnordered},
                                   {"ltu", kLess | kUnordered},
                                   {"leu", kLess | kEqual | kUnordered},
                                   {"gtu", kGreater | kUnordered},
                                   {"geu", kGreater | kEqual | kUnordered},
                                   {"num", kLess | kEqual | kGreater},
                                   {"nan", kUnordered}})),
        a_(in.source(type)),
        b_(in.source(type)) {
    if (const auto table = in.take<int>({{"and", kAnd}, {"or", 0b1110}, {"xor", 0b0110}})) {
      truth_table_ = *table;
      std::tie(c_, negates_c_) = in.condition();
    }
  }

  [[nodiscard]] bool compare(Context& context, int element) const {
    const uint64_t a = context.get(a_) >> element * type_.bits;
    const uint64_t b = context.get(b_) >> element * type_.bits;
    return (accepted_ &
            (type_.kind == Type::kFloat ? outcome(flushed(a), flushed(b))
                                        : outcome(type_.integer(a), type_.integer(b)))) != 0;
  }

  [[nodiscard]] bool combine(Context& context, bool holds) const {
    return (truth_table_ >> (2 * int{holds} + int{context.holds(c_) != negates_c_}) & 1) != 0;
  }

 private:
  static constexpr int kAnd = 0b1000;

  template <typename Number>
  static Outcome outcome(Number a, Number b) {
    return a < b ? kLess : a > b ? kGreater : a == b ? kEqual : kUnordered;
  }

  [[nodiscard]] double flushed(uint64_t bits) const {
    const double value = type_.real(bits);
    return std::abs(value) < smallest_ ? 0 : value;
  }

  Type type_;
  double smallest_;
  int accepted_;
  Slot a_;
  Slot b_;
  Slot c_ = Symbols::kTrue;
  bool negates_c_ = false;
  int truth_table_ = kAnd;
};

// The second result is the opposite of the first, or that of a pair's second element.
Action set_predicate(Decoder& in) {
  const Type type = in.take_type();
  const auto results = in.two_destinations();
  return [=, test = Comparison(in, type)](Context& context) {
    const bool holds = test.compare(context, 0);
    const bool second =
        test.combine(context, type.elements > 1 ? test.compare(context, 1) : !holds);
    context.set(results.first, uint64_t{test.combine(context, holds)});
    context.set(results.second, uint64_t{second});
  };
}

Action set_register(Decoder& in) {
  const Type result = in.take_type();
  const Type type = in.take_type();
  const int bits = result.bytes() * CHAR_BIT / type.elements;
  const uint64_t yes = result.kind == Type::kFloat ? result.round(1) : low_bits(bits);
  const Slot d = in.destination();
  return [=, test = Comparison(in, type)](Context& context) {
    uint64_t all = 0;
    for (int i = 0; i < type.elements; ++i) {
      if (test.combine(context, test.compare(context, i))) all |= yes << i * bits;
    }
    context.set(d, all);
  };
}

Action test_property(Decoder& in) {
  const Type type = in.take_float_type();
  constexpr int kFinite = 1 << FP_ZERO | 1 << FP_SUBNORMAL | 1 << FP_NORMAL;
  const int accepted = in.require<int>({{"finite", kFinite},
                                        {"infinite", 1 << FP_INFINITE},
                                        {"number", kFinite | 1 << FP_INFINITE},
                                        {"notanumber", 1 << FP_NAN},
                                        {"normal", 1 << FP_ZERO | 1 << FP_NORMAL},
                                        {"subnormal", 1 << FP_SUBNORMAL}});
  return in.compute(
      [=](uint64_t a) {
        const double value = type.real(a);
        return accepted >> (type.is_double() ? std::fpclassify(value)
                                             : std::fpclassify(static_cast<float>(value))) &
               1;
      },
      type);
}

Action select(Decoder& in) {
  const Type type = in.take_type();
  const Slot d = in.destination();
  return [d, a = in.source(type), b = in.source(type), p = in.source(kPred)](Context& context) {
    context[d] = context[context.holds(p) ? a : b];
  };
}

Action select_by_sign(Decoder& in) {
  const Type type = in.take_type();
  const Type test = in.take_type();
  return in.compute(
      [=](uint64_t a, uint64_t b, uint64_t c) {
        return (test.kind == Type::kFloat ? test.real(c) >= 0 : test.integer(c) >= 0) ? a : b;
      },
      type, type, test);
}

}  // namespace

Opcodes comparison_opcodes() {
  return {{"setp", set_predicate},
          {"set", set_register},
          {"testp", test_property},
          {"selp", select},
          {"slct", select_by_sign}};
}

}  // namespace emulator::from_ptx
