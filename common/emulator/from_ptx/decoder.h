// Turns statements into actions. Each family of instructions has a file, in which a function for
// each opcode takes the modifiers that it understands, and then the operands from left to right.
// An instruction with a modifier left over is not modelled, and is refused if a thread gets there.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "common/emulator/from_ptx/context.h"
#include "common/emulator/from_ptx/symbols.h"

namespace emulator::from_ptx {

// Thrown while an instruction is decoded.
struct NotModelled {
  std::string what = {};  // if it is not the instruction itself
};

template <typename Value>
using Choices = std::initializer_list<std::pair<std::string_view, Value>>;

class Decoder {
 public:
  Decoder(Symbols& routine_symbols, const Statement& own_statement)
      : symbols(routine_symbols), statement(own_statement), modifiers_(statement.modifiers) {}

  bool take(std::string_view modifier);
  template <typename Value>
  std::optional<Value> take(Choices<Value> choices) {
    for (const auto& [modifier, value] : choices) {
      if (take(modifier)) return value;
    }
    return std::nullopt;
  }
  template <typename Value>
  Value require(Choices<Value> choices) {
    if (const auto value = take(choices)) return *value;
    throw NotModelled();
  }
  // For hints, and for what makes no difference here.
  void ignore(std::initializer_list<std::string_view> modifiers);
  // The first modifier that fits.
  std::optional<std::string_view> take_if(bool (*fits)(std::string_view));
  Type take_type();
  Type take_integer_type();
  Type take_float_type();
  std::optional<Space> take_space();
  std::optional<Rounding> take_rounding();
  // Caches are not modelled, so this also drops a last operand that holds a policy for them.
  void ignore_cache_hints();

  [[nodiscard]] size_t operands_left() const { return end_ - taken_; }
  [[nodiscard]] bool is_at(Operand::Kind kind) const {
    return operands_left() > 0 && statement.operands[taken_].kind == kind;
  }
  [[nodiscard]] bool is_at_predicate() const {
    return operands_left() > 0 && symbols.is_predicate(statement, statement.operands[taken_]);
  }
  const Operand& operand();
  const Operand& operand(Operand::Kind kind);
  Slot source(Type type) { return symbols.source(statement, operand(), type); }
  Slot destination() { return symbols.destination(statement, operand()); }
  // `a|b`, or `a` alone. What is written to the second is then lost.
  std::pair<Slot, Slot> two_destinations();
  // {a, b, ...}, or one without braces. A `count` of 0 allows any.
  std::vector<Slot> sources(Type type, size_t count = 0);
  std::vector<Slot> destinations(size_t count = 0);
  // A predicate, and whether it is negated.
  std::pair<Slot, bool> condition();
  int constant() { return static_cast<int>(operand(Operand::Kind::kInteger).bits); }
  Address address(Space space) { return address(operand(Operand::Kind::kAddress), space); }
  Address address(const Operand& brackets, Space space);

  // For `op d, a, ...`, where d is a function of the bits of sources with these types.
  template <typename Compute, typename... Types>
  Action compute(Compute function, Types... types) {
    const Slot d = destination();
    const std::array slots = {source(types)...};
    return [=](Context& context) {
      const auto apply = [&](auto... slot) { return function(context.get(slot)...); };
      context.set(d, static_cast<uint64_t>(std::apply(apply, slots)));
    };
  }

  [[noreturn]] void reject(std::string_view why) const { symbols.reject(statement, why); }
  // After the last modifier and operand.
  void finish() const;

  Symbols& symbols;
  const Statement& statement;

 private:
  std::vector<Operand> list(size_t count);

  std::vector<std::string_view> modifiers_;
  size_t taken_ = 0;
  size_t end_ = statement.operands.size();
};

// For a hint, or a fence for a cache that is not modelled, whatever its operands.
Action do_nothing(Decoder& in);

using Opcodes = std::map<std::string_view, Action (*)(Decoder&)>;

// Where an opcode is in both, this table has it for floats, and the others for the rest.
Opcodes float_opcodes();

Opcodes barrier_opcodes();
Opcodes bit_opcodes();
Opcodes comparison_opcodes();
Opcodes control_opcodes();
Opcodes conversion_opcodes();
Opcodes copy_opcodes();
Opcodes integer_opcodes();
Opcodes matrix_opcodes();
Opcodes memory_opcodes();
Opcodes warp_opcodes();

// Throws InputError for what is no PTX.
Routine decode(const Module& module, const Function& function);

}  // namespace emulator::from_ptx
