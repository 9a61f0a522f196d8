// Gives each name and constant in a function a slot among its registers.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "common/emulator/from_ptx/context.h"
#include "common/emulator/from_ptx/contraction.h"

namespace emulator::from_ptx {

class Module;

class Symbols {
 public:
  static constexpr Slot kTrue = 0;
  static constexpr Slot kSink = 1;  // `_`

  Symbols(const Module& own_module, Routine& own_routine);

  Slot source(const Statement& statement, const Operand& operand, Type type);
  Slot destination(const Statement& statement, const Operand& operand);
  Address address(const Statement& statement, const Operand& base, Space space);
  bool is_predicate(const Statement& statement, const Operand& operand);
  Slot constant(uint64_t bits);
  Slot new_slot();

  // The statement that a label stands before.
  [[nodiscard]] size_t target(const Statement& statement, const Operand& label) const;
  [[nodiscard]] static const Variable* variable(const Statement& statement, std::string_view name);
  uint64_t frame_offset(const Variable& variable);

  [[noreturn]] void reject(const Statement& statement, std::string_view why) const;

  const Module& module;
  Routine& routine;
  const std::map<const Statement*, Contraction> contractions;
  // Where each mul of those keeps its factors.
  std::map<const Statement*, std::pair<Slot, Slot>> factors;

 private:
  struct Named {
    Slot slot;
    Type type;
  };

  std::optional<Named> find_register(const Statement& statement, std::string_view name);
  // Where it is kept, which for the parameter of a call is local memory.
  [[nodiscard]] Space space_of(const Variable& variable) const;
  Slot address_of(const Variable& variable, uint64_t offset);
  Slot preloaded(Routine::Value value);

  std::map<std::pair<const Braces*, std::string_view>, Slot> registers_;
  std::map<std::pair<const Variable*, uint64_t>, Slot> addresses_;
  std::map<uint64_t, Slot> constants_;
};

// The bits of a number, in the format of `type` if both are floats.
uint64_t bits_as(const Operand& number, Type type);

}  // namespace emulator::from_ptx
