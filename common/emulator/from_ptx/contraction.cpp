#include "common/emulator/from_ptx/contraction.h"

#include <algorithm>

namespace emulator::from_ptx {
namespace {

void count_names(const std::vector<Operand>& operands, std::map<std::string_view, int>& counts) {
  for (const Operand& operand : operands) {
    ++counts[operand.name];
    count_names(operand.parts, counts);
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
  std::map<std::string_view, int> mentions;
  for (const Statement& statement : function.statements) count_names(statement.operands, mentions);

  std::map<std::string_view, Contraction> products;  // by their register, since the last branch
  std::map<const Statement*, int> other_uses;        // of each mul
  std::vector<std::pair<const Statement*, Contraction>> additions;
  for (const Statement& statement : function.statements) {
    if (statement.has_label || statement.opcode == "bra") products.clear();
    const auto define = [&](const Statement* mul, bool is_negated) {
      products[statement.operands[0].name] = {mul, 0, is_negated};
      other_uses[mul] += mentions[statement.operands[0].name] - 1;
    };
    const bool adds = is_loose(statement, "add", 3) || is_loose(statement, "sub", 3);
    if (is_loose(statement, "mul", 3)) define(&statement, false);
    if (!adds && !is_loose(statement, "neg", 2)) continue;
    for (size_t i = 1; i < statement.operands.size(); ++i) {
      const auto found = products.find(statement.operands[i].name);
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
