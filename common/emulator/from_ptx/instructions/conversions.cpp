// mov and cvt.
#include <algorithm>
#include <cmath>

#include "common/emulator/from_ptx/instructions/float_mode.h"

namespace emulator::from_ptx {
namespace {

// Time is made up. It passes whenever the thread looks, so that a wait for it ends.
Action read_clock(Decoder& in, Slot d) {
  constexpr uint64_t kTicksForEachLook = 1000;
  const int shift = in.operand().name.ends_with("_hi") ? kU32.bits : 0;
  return [=](Context& context) { context.set(d, (context.clock += kTicksForEachLook) >> shift); };
}

// ptxas makes no instruction of these, so they may also hand on what a wgmma has yet to write.
Action move(Decoder& in) {
  const Type type = in.take_type();
  const std::vector<Slot> to = in.destinations();
  const std::string_view name = in.operands_left() == 1 ? in.statement.operands.back().name : "";
  if (name.starts_with("%clock") || name.starts_with("%globaltimer"))
    return read_clock(in, to.front());
  const std::vector<Slot> from = in.sources(type, to.size() > 1 ? 1 : 0);
  const int bits = type.bytes() * CHAR_BIT / static_cast<int>(std::max(to.size(), from.size()));
  if (to.size() > 1) {
    return [=](Context& context) {
      Register rest = context[from.front()];
      for (const Slot slot : to) {
        context[slot] = rest;
        rest.bits >>= bits;
      }
    };
  }
  if (from.size() == 1)
    return [d = to.front(), a = from.front()](Context& context) { context[d] = context[a]; };
  return [=](Context& context) {
    Register packed = {0, Register::kReady};
    for (size_t i = 0; i < from.size(); ++i) {
      packed.bits |= (context[from[i]].bits & low_bits(bits)) << i * bits;
      packed.tag = std::max(packed.tag, context[from[i]].tag);
    }
    context[to.front()] = packed;
  };
}

std::optional<Rounding> take_integer_rounding(Decoder& in) {
  return in.take<Rounding>({{"rni", Rounding::kNearestEven},
                            {"rzi", Rounding::kTowardZero},
                            {"rmi", Rounding::kDown},
                            {"rpi", Rounding::kUp}});
}

Action between_integers(Decoder& in, Type to, Type from) {
  if (!in.take("sat")) {
    return in.compute(
        [=](uint64_t a) { return to.integer(static_cast<uint64_t>(from.integer(a))); }, from);
  }
  return in.compute([=](uint64_t a) { return std::clamp(from.integer(a), to.least(), to.most()); },
                    from);
}

Action pack_integers(Decoder& in, Type to, Type from) {
  in.ignore({"sat", "b32"});
  const auto pair = [=](uint64_t high, uint64_t low) {
    const auto narrow = [&](uint64_t a) {
      return static_cast<uint64_t>(std::clamp(from.integer(a), to.least(), to.most())) &
             low_bits(to.bits);
    };
    return narrow(high) << to.bits | narrow(low);
  };
  if (to.bits != CHAR_BIT) return in.compute(pair, from, from);
  return in.compute(
      [=](uint64_t a, uint64_t b, uint64_t c) { return c << 2 * CHAR_BIT | pair(a, b); }, from,
      from, kU32);
}

Action float_to_integer(Decoder& in, Type to, Type from) {
  const FloatMode mode(in, from);
  const Rounding rounding = take_integer_rounding(in).value_or(Rounding::kTowardZero);
  const bool is_wide = from.is_double() || to.bits == kRegisterBits;
  const Integer of_nan = is_wide ? to.integer(uint64_t{1} << (to.bits - 1)) : 0;
  return in.compute(
      [=](uint64_t a) {
        constexpr double kBeyondAll = 0x1p65;
        const double value = round_to_integer(mode.read(a), rounding);
        if (std::isnan(value)) return of_nan;
        return std::clamp(static_cast<Integer>(std::clamp(value, -kBeyondAll, kBeyondAll)),
                          to.least(), to.most());
      },
      from);
}

Action integer_to_float(Decoder& in, Type to, Type from) {
  return in.compute(
      [=, mode = FloatMode(in, to)](uint64_t a) {
        // Each half fits an FP64.
        const Integer value = from.integer(a);
        const auto low = static_cast<double>(static_cast<uint32_t>(value));
        const double high =
            std::ldexp(static_cast<double>(static_cast<int64_t>(value >> kU32.bits)), kU32.bits);
        return mode.write(to.is_double()
                              ? in_host_rounding(mode.rounding, [=] { return high + low; })
                              : sum_rounded_to_odd(high, low));
      },
      from);
}

Action between_floats(Decoder& in, Type to, Type from) {
  // Here, .ftz is only about FP32.
  const double smallest = in.take("ftz") ? kFloat32.smallest_normal() : 0;
  FloatMode input(in, from);
  FloatMode output = input;
  output.type = to;
  input.smallest = from == kF32 ? smallest : 0;
  output.smallest = to == kF32 ? smallest : 0;
  const auto whole = take_integer_rounding(in);
  const auto convert = [=](uint64_t a) {
    return output.write(whole ? round_to_integer(input.read(a), *whole) : input.read(a));
  };
  const auto pair = [=](uint64_t high, uint64_t low) {
    return convert(high) << to.bits | convert(low);
  };
  if (to.elements == 1) return in.compute(convert, from);
  if (from.elements == 1) return in.compute(pair, from, from);
  return in.compute([=](uint64_t a) { return pair(a >> from.bits, a); }, from);
}

Action convert(Decoder& in) {
  const Type to = in.take_type();
  const Type from = in.take_type();
  if (in.take("pack")) return pack_integers(in, to, from);
  const auto of_float = to.kind == Type::kFloat ? between_floats : float_to_integer;
  const auto of_integer = to.kind == Type::kFloat ? integer_to_float : between_integers;
  return from.kind == Type::kFloat ? of_float(in, to, from) : of_integer(in, to, from);
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the returned std::function owns its closure

}  // namespace

Opcodes conversion_opcodes() { return {{"mov", move}, {"cvt", convert}}; }

}  // namespace emulator::from_ptx
