#include "common/emulator/from_ptx/contraction.h"

#include <algorithm>

namespace emulator::from_ptx {
namespace {

// Inline PTX declares the same names again and again, so a name comes with its braces.
using Name = std::pair<const Braces*, std::string_view>;

Name name_of(const Statement& statement, const Operand& operand) {
  const Braces* scope = statement.scope;
  while (scope != nullptr && !scope->registers.contains(operand.name)) scope = scope->outer;
  return {scope, operand.name};
}

void count_names(const Statement& statement, const std::vector<Operand>& operands,
                 std::map<Name, int>& counts) {
  for (const Operand& operand : operands) {
    ++counts[name_of(statement, operand)];
    count_names(statement, operand.parts, counts);
  }
}

bool is_loose(const Statement& statement, std::string_view opcode, size_t operands) {
  const auto is_harmless = [](std::string_view modifier) {
    return modifier == "ftz" || type_named(modifier).value_or(kU32).kind == Type::kFloat;
  };
  return statement.opcode == opcode && statement.operands.size() == operands && !statement.guard &&
         !statement.modifiers.empty() && std::ranges::all_of(statement.modifiers, is_harmless);
}

}  // namespace

std::map<const Statement*, Contraction> find_contractions(const Function& function) {
  std::map<Name, int> mentions;
  for (const Statement& statement : function.statements) {
    count_names(statement, statement.operands, mentions);
  }

  std::map<Name, Contraction> products;        // by their register, since the last branch
  std::map<const Statement*, int> other_uses;  // of each mul
  std::vector<std::pair<const Statement*, Contraction>> additions;
  for (const Statement& statement : function.statements) {
    if (statement.has_label || statement.opcode == "bra") products.clear();
    const auto define = [&](const Statement* mul, bool is_negated) {
      const Name product = name_of(statement, statement.operands[0]);
      products[product] = {mul, 0, is_negated};
      other_uses[mul] += mentions[product] - 1;
    };
    const bool adds = is_loose(statement, "add", 3) || is_loose(statement, "sub", 3);
    if (is_loose(statement, "mul", 3)) define(&statement, false);
    if (!adds && !is_loose(statement, "neg", 2)) continue;
    for (size_t i = 1; i < statement.operands.size(); ++i) {
      const auto found = products.find(name_of(statement, statement.operands[i]));
      if (found == products.end()) continue;
      const auto [mul, unused, is_negated] = found->second;
      --other_uses[mul];
      if (adds) additions.push_back({&statement, {mul, i, is_negated}});
      if (!adds) define(mul, !is_negated);
    }
  }

  std::map<const Statement*, Contraction> fused;
  for (const auto& [addition, contraction] : additions) {
    if (other_uses[contraction.mul] == 0) fused.emplace(addition, contraction);
  }
  return fused;
}

}  // namespace emulator::from_ptx
