#include "common/emulator/from_ptx/symbols.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/emulator/from_ptx/decoder.h"
#include "common/emulator/from_ptx/module.h"
#include "common/emulator/from_ptx/special_registers.h"

namespace emulator::from_ptx {
namespace {

constexpr uint64_t kMostLocalBytes = 512 << 10;

// %r<8> declares %r0 to %r7.
const Braces::Registers* declaration_in(const Braces& scope, std::string_view name) {
  if (scope.registers.contains(name)) return &scope.registers.at(name);
  const auto& ranges = scope.register_ranges;
  for (size_t digit = name.find_last_not_of("0123456789") + 1; digit < name.size(); ++digit) {
    uint64_t number = UINT64_MAX;
    std::from_chars(name.data() + digit, name.data() + name.size(), number);
    const auto range = ranges.find(name.substr(0, digit));
    if (range != ranges.end() && number < range->second.count) return &range->second;
  }
  return nullptr;
}

uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

}  // namespace

uint64_t bits_as(const Operand& number, Type type) {
  if (number.kind == Operand::Kind::kInteger) {
    return type.kind == Type::kPredicate ? uint64_t{number.bits != 0} : number.bits;
  }
  if (number.is_fp32) return type.is_double() ? type.round(kF32.real(number.bits)) : number.bits;
  return type.kind == Type::kFloat ? type.round(std::bit_cast<double>(number.bits)) : number.bits;
}

Symbols::Symbols(const Module& own_module, Routine& own_routine)
    : module(own_module), routine(own_routine), contractions(find_contractions(*routine.function)) {
  constant(1);  // kTrue
  new_slot();   // kSink
  for (const auto& [addition, fused] : contractions) factors[fused.mul] = {new_slot(), new_slot()};
  const Function& function = *routine.function;
  for (const auto& variables : {function.results, function.parameters}) {
    for (const Variable* variable : variables) {
      if (!function.is_kernel) frame_offset(*variable);
    }
  }
}

Slot Symbols::new_slot() {
  routine.registers.emplace_back();
  return static_cast<Slot>(routine.registers.size() - 1);
}

Slot Symbols::constant(uint64_t bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits);
  if (is_new) routine.registers[entry->second = new_slot()] = {bits, Register::kReady};
  return entry->second;
}

Slot Symbols::preloaded(Routine::Value value) {
  return routine.preloads.emplace_back(new_slot(), std::move(value)).first;
}

std::optional<Symbols::Named> Symbols::find_register(const Statement& statement,
                                                     std::string_view name) {
  for (const Braces* scope = statement.scope; scope != nullptr; scope = scope->outer) {
    const Braces::Registers* declared = declaration_in(*scope, name);
    if (declared == nullptr) continue;
    const auto [entry, is_new] = registers_.try_emplace({scope, name});
    if (is_new) entry->second = new_slot();
    return Named{entry->second, declared->type};
  }
  return std::nullopt;
}

bool Symbols::is_predicate(const Statement& statement, const Operand& operand) {
  const auto found = find_register(statement, operand.name);
  return found && found->type == kPred;
}

const Variable* Symbols::variable(const Statement& statement, std::string_view name) {
  for (const Braces* scope = statement.scope; scope != nullptr; scope = scope->outer) {
    if (scope->variables.contains(name)) return scope->variables.at(name);
  }
  return nullptr;
}

Space Symbols::space_of(const Variable& variable) const {
  const Function& function = *routine.function;
  const bool is_from_launch =
      function.is_kernel && std::ranges::count(function.parameters, &variable) > 0;
  return variable.space == Space::kParam && !is_from_launch ? Space::kLocal : variable.space;
}

uint64_t Symbols::frame_offset(const Variable& variable) {
  const auto [entry, is_new] = routine.frame_offsets.try_emplace(&variable, routine.frame_bytes);
  if (is_new) routine.frame_bytes += round_up(variable.bytes, Routine::kFrameAlignment);
  if (routine.frame_bytes > kMostLocalBytes) {
    module.file().reject(variable.line, "a thread has no room for this variable");
  }
  return entry->second;
}

Slot Symbols::address_of(const Variable& variable, uint64_t offset) {
  const auto known = addresses_.find({&variable, offset});
  if (known != addresses_.end()) return known->second;
  Slot& slot = addresses_[{&variable, offset}];
  switch (space_of(variable)) {
    case Space::kLocal:
      return slot = preloaded([at = frame_offset(variable) + offset](const Context& context) {
               return context.frame() + at;
             });
    case Space::kShared:
      routine.shared_variables.insert(&variable);
      return slot = preloaded([&variable, offset](const Context& context) {
               return (context.thread.block->rank << kRankShift) + kSharedStart +
                      context.kernel.shared_offset(variable) + offset;
             });
    case Space::kParam: {
      const auto& all = routine.function->parameters;
      const auto index = std::ranges::find(all, &variable) - all.begin();
      return slot = preloaded([index, offset](const Context& context) {
               const void* argument = context.thread.cluster->grid.arguments[index];
               return context.from_generic(Space::kParam, reinterpret_cast<uintptr_t>(argument)) +
                      offset;
             });
    }
    default:
      return slot = constant(module.address_of(variable, false) + offset);
  }
}

Slot Symbols::source(const Statement& statement, const Operand& operand, Type type) {
  if (operand.kind == Operand::Kind::kList && operand.parts.size() == 1) {
    return source(statement, operand.parts.front(), type);
  }
  if (operand.kind == Operand::Kind::kInteger || operand.kind == Operand::Kind::kFloat) {
    return constant(bits_as(operand, type));
  }
  if (operand.kind != Operand::Kind::kName) reject(statement, "an operand is of the wrong kind");
  if (operand.is_negated) throw NotModelled();
  if (const auto found = find_register(statement, operand.name)) {
    if (operand.bits != 0) throw NotModelled();
    return found->slot;
  }
  if (const Variable* found = variable(statement, operand.name))
    return address_of(*found, operand.bits);
  if (const auto pointer = module.pointer_to(operand.name)) return constant(*pointer);
  if (Routine::Value value = special_register(operand.name)) {
    const auto [entry, is_new] = registers_.try_emplace({nullptr, operand.name});
    if (is_new) entry->second = preloaded(std::move(value));
    return entry->second;
  }
  reject(statement, fmt::format("{} is not declared", operand.name));
}

Slot Symbols::destination(const Statement& statement, const Operand& operand) {
  if (operand.kind == Operand::Kind::kList && operand.parts.size() == 1) {
    return destination(statement, operand.parts.front());
  }
  if (operand.kind != Operand::Kind::kName) reject(statement, "a result must go to a register");
  if (operand.name == "_") return kSink;
  if (const auto found = find_register(statement, operand.name)) return found->slot;
  reject(statement, fmt::format("{} is not declared as a register", operand.name));
}

Address Symbols::address(const Statement& statement, const Operand& base, Space space) {
  if (base.kind != Operand::Kind::kName)
    return {space, source(statement, base, kU64), 0, UINT64_MAX};
  if (const auto found = find_register(statement, base.name)) {
    return {space, found->slot, base.bits, low_bits(found->type.bits)};
  }
  const Variable* found = variable(statement, base.name);
  if (found == nullptr) reject(statement, fmt::format("{} is not declared", base.name));
  return {space_of(*found), address_of(*found, 0), base.bits, UINT64_MAX};
}

size_t Symbols::target(const Statement& statement, const Operand& label) const {
  for (const Braces* scope = statement.scope; scope != nullptr; scope = scope->outer) {
    if (scope->labels.contains(label.name)) return scope->labels.at(label.name);
  }
  reject(statement, fmt::format("there is no label {}", label.name));
}

void Symbols::reject(const Statement& statement, std::string_view why) const {
  module.file().reject(statement.line, why);
}

}  // namespace emulator::from_ptx
