// Floating-point arithmetic. It is done in FP64, which holds any product of narrower numbers
// exactly. The approximate instructions give the nearest result, and so not always the card's.
#include <cfenv>
#include <cmath>

#include "common/emulator/from_ptx/instructions/float_mode.h"

namespace emulator::from_ptx {
namespace {

// `function` takes and gives the value of one element.
template <typename Function, typename... Types>
Action on_values(Decoder& in, const FloatMode& mode, Function function, Types... types) {
  const auto on_bits = [=](auto... bits) { return mode.write(function(mode.read(bits)...)); };
  return in.compute([=](auto... bits) { return mode.type.map(on_bits, bits...); }, types...);
}

bool needs_host_rounding(const FloatMode& mode) {
  return mode.type.is_double() && mode.rounding != Rounding::kNearestEven;
}

double multiply_add(const FloatMode& mode, double a, double b, double c) {
  if (needs_host_rounding(mode))
    return in_host_rounding(mode.rounding, [=] { return std::fma(a, b, c); });
  if (mode.type.is_double()) return std::fma(a, b, c);
  // When rounding down, x - x is -0.
  return mode.rounding == Rounding::kDown ? -sum_rounded_to_odd(-a * b, -c)
                                          : sum_rounded_to_odd(a * b, c);
}

// Where one rounding to FP64 does no harm to a second one.
template <typename Operation, typename... Types>
Action rounded_twice(Decoder& in, const FloatMode& mode, Operation operation, Types... types) {
  in.ignore({"approx", "full"});
  const auto function = [=](auto... values) {
    if (!needs_host_rounding(mode)) return operation(values...);
    return in_host_rounding(mode.rounding, [=] { return operation(values...); });
  };
  return on_values(in, mode, function, types...);
}

Action fused(Decoder& in) {
  const FloatMode mode(in);
  const auto function = [=](double a, double b, double c) { return multiply_add(mode, a, b, c); };
  return on_values(in, mode, function, mode.type, mode.type, mode.type);
}

Action add_floats(Decoder& in) {
  const FloatMode mode(in);
  const Slot d = in.destination();
  const std::array terms = {in.source(mode.type), in.source(mode.type)};
  std::array signs = {1.0, in.statement.opcode == "sub" ? -1.0 : 1.0};
  const uint64_t one = mode.type.map([&] { return mode.type.round(1); });
  std::array slots = {terms[0], in.symbols.constant(one), terms[1]};
  if (const auto found = in.symbols.contractions.find(&in.statement);
      found != in.symbols.contractions.end()) {
    const auto [mul, operand, is_negated] = found->second;
    const auto [a, b] = in.symbols.factors.at(mul);
    slots = {a, b, terms[2 - operand]};
    signs = {is_negated ? -signs[operand - 1] : signs[operand - 1], signs[2 - operand]};
  }
  const auto on_bits = [=](uint64_t a, uint64_t b, uint64_t c) {
    return mode.write(
        multiply_add(mode, signs[0] * mode.read(a), mode.read(b), signs[1] * mode.read(c)));
  };
  return [=](Context& context) {
    context.set(d, mode.type.map(on_bits, context.get(slots[0]), context.get(slots[1]),
                                 context.get(slots[2])));
  };
}

Action multiply_floats(Decoder& in) {
  const FloatMode mode(in);
  Action action = rounded_twice(in, mode, std::multiplies<double>(), mode.type, mode.type);
  const auto kept = in.symbols.factors.find(&in.statement);
  if (kept == in.symbols.factors.end()) return action;
  const auto factor = [&](size_t i) {
    return in.symbols.source(in.statement, in.statement.operands[i], mode.type);
  };
  return [action, to = kept->second, a = factor(1), b = factor(2)](Context& context) {
    context.set(to.first, context.get(a));
    context.set(to.second, context.get(b));
    action(context);
  };
}

Action divide_floats(Decoder& in) {
  const FloatMode mode(in);
  return rounded_twice(in, mode, std::divides<double>(), mode.type, mode.type);
}

Action function_of_one(Decoder& in) {
  static const std::map<std::string_view, double (*)(double)> kFunctions = {
      {"rcp", [](double x) { return 1 / x; }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"sin", [](double x) { return std::sin(x); }},
      {"cos", [](double x) { return std::cos(x); }},
      {"lg2", [](double x) { return std::log2(x); }},
      {"ex2", [](double x) { return std::exp2(x); }},
      {"tanh", [](double x) { return std::tanh(x); }}};
  const FloatMode mode(in);
  return rounded_twice(in, mode, kFunctions.at(in.statement.opcode), mode.type);
}

Action change_float_sign(Decoder& in) {
  const FloatMode mode(in);
  const bool is_abs = in.statement.opcode == "abs";
  return on_values(in, mode, [=](double x) { return is_abs ? std::abs(x) : -x; }, mode.type);
}

Action copy_sign(Decoder& in) {
  const Type type = in.take_float_type();
  const uint64_t magnitude = low_bits(type.bits - 1);
  return in.compute([=](uint64_t a, uint64_t b) { return (a & ~magnitude) | (b & magnitude); },
                    type, type);
}

Action extreme_float(Decoder& in) {
  const FloatMode mode(in);
  const bool is_max = in.statement.opcode == "max";
  const bool keeps_nan = in.take("NaN");
  const bool takes_magnitudes = in.take("xorsign") && in.take("abs");
  const auto function = [=](double a, double b) {
    const double sign = takes_magnitudes && std::signbit(a) != std::signbit(b) ? -1 : 1;
    if (takes_magnitudes) std::tie(a, b) = std::pair(std::abs(a), std::abs(b));
    if (std::isnan(a) || std::isnan(b)) return sign * (std::isnan(a) == keeps_nan ? a : b);
    const bool a_is_less = a < b || (a == b && std::signbit(a));
    return sign * (a_is_less == is_max ? b : a);
  };
  return on_values(in, mode, function, mode.type, mode.type);
}

}  // namespace

// The compiler must not see what it is that runs between the two changes.
[[gnu::noinline]] double in_host_rounding(Rounding rounding,
                                          const std::function<double()>& operation) {
  constexpr std::array kHostRoundings = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD,
                                         FE_TONEAREST};
  std::fesetround(kHostRoundings.at(static_cast<size_t>(rounding)));
  const double result = operation();
  std::fesetround(FE_TONEAREST);
  return result;
}

Opcodes float_opcodes() {
  Opcodes opcodes = {{"add", add_floats},
                     {"sub", add_floats},
                     {"mul", multiply_floats},
                     {"fma", fused},
                     {"mad", fused},
                     {"div", divide_floats},
                     {"abs", change_float_sign},
                     {"neg", change_float_sign},
                     {"min", extreme_float},
                     {"max", extreme_float},
                     {"copysign", copy_sign}};
  for (const char* name : {"rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"})
    opcodes[name] = function_of_one;
  return opcodes;
}

}  // namespace emulator::from_ptx
