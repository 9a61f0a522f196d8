#include "common/emulator/from_ptx/decoder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/emulator/from_ptx/module.h"
#include "common/tokens.h"

namespace emulator::from_ptx {
namespace {

Action action_of(Decoder& decoder) {
  static const Opcodes kForFloats = float_opcodes();
  static const Opcodes kOthers = [] {
    Opcodes all;
    for (const auto family :
         {barrier_opcodes, bit_opcodes, comparison_opcodes, control_opcodes, conversion_opcodes,
          copy_opcodes, integer_opcodes, matrix_opcodes, memory_opcodes, warp_opcodes}) {
      all.merge(family());
    }
    return all;
  }();
  const Statement& statement = decoder.statement;
  const bool names_float = std::ranges::any_of(statement.modifiers, [](std::string_view modifier) {
    return type_named(modifier).value_or(kU32).kind == Type::kFloat;
  });
  const Opcodes& opcodes =
      names_float && kForFloats.contains(statement.opcode) ? kForFloats : kOthers;
  const auto found = opcodes.find(statement.opcode);
  if (found == opcodes.end()) throw NotModelled();
  Action action = found->second(decoder);
  decoder.finish();
  return action;
}

}  // namespace

bool Decoder::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

void Decoder::ignore(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) take(modifier);
}

std::optional<std::string_view> Decoder::take_if(bool (*fits)(std::string_view)) {
  const auto found = std::ranges::find_if(modifiers_, fits);
  if (found == modifiers_.end()) return std::nullopt;
  const std::string_view modifier = *found;
  modifiers_.erase(found);
  return modifier;
}

Type Decoder::take_type() {
  const auto name = take_if([](std::string_view word) { return type_named(word).has_value(); });
  if (const auto type = type_named(name.value_or(""))) return *type;
  throw NotModelled();
}

Type Decoder::take_integer_type() {
  const Type type = take_type();
  if (type.kind == Type::kFloat) throw NotModelled();
  return type;
}

Type Decoder::take_float_type() {
  const Type type = take_type();
  if (type.kind != Type::kFloat) throw NotModelled();
  return type;
}

std::optional<Space> Decoder::take_space() {
  static const std::map<std::string_view, Space> kSpaces = {
      {"global", Space::kGlobal},      {"shared", Space::kShared},
      {"shared::cta", Space::kShared}, {"shared::cluster", Space::kSharedCluster},
      {"local", Space::kLocal},        {"const", Space::kConst},
      {"param", Space::kParam},        {"param::entry", Space::kParam},
      {"param::func", Space::kParam}};
  const auto name = take_if([](std::string_view word) { return kSpaces.contains(word); });
  return name ? std::optional(kSpaces.at(*name)) : std::nullopt;
}

std::optional<Rounding> Decoder::take_rounding() {
  return take<Rounding>({{"rn", Rounding::kNearestEven},
                         {"rz", Rounding::kTowardZero},
                         {"rm", Rounding::kDown},
                         {"rp", Rounding::kUp},
                         {"rna", Rounding::kNearestAway}});
}

void Decoder::ignore_cache_hints() {
  if (take("L2::cache_hint") && operands_left() > 0) --end_;
  ignore({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc"});
  while (take_if(
      [](std::string_view word) { return word.starts_with("L1::") || word.starts_with("L2::"); })) {
  }
}

const Operand& Decoder::operand() {
  if (operands_left() == 0) reject("an operand is missing");
  return statement.operands[taken_++];
}

const Operand& Decoder::operand(Operand::Kind kind) {
  const Operand& next = operand();
  if (next.kind != kind) reject(fmt::format("operand {} is of the wrong kind", taken_));
  return next;
}

std::pair<Slot, Slot> Decoder::two_destinations() {
  if (!is_at(Operand::Kind::kPair)) return {destination(), Symbols::kSink};
  const std::vector<Operand>& both = operand().parts;
  return {symbols.destination(statement, both.front()),
          symbols.destination(statement, both.back())};
}

std::vector<Operand> Decoder::list(size_t count) {
  const std::vector<Operand> all =
      is_at(Operand::Kind::kList) ? operand().parts : std::vector{operand()};
  if (all.empty() || (count != 0 && all.size() != count)) {
    reject(fmt::format("operand {} has {} parts, and needs {}", taken_, all.size(),
                       std::max<size_t>(count, 1)));
  }
  return all;
}

std::vector<Slot> Decoder::sources(Type type, size_t count) {
  std::vector<Slot> slots;
  for (const Operand& part : list(count)) slots.push_back(symbols.source(statement, part, type));
  return slots;
}

std::vector<Slot> Decoder::destinations(size_t count) {
  std::vector<Slot> slots;
  for (const Operand& part : list(count)) slots.push_back(symbols.destination(statement, part));
  return slots;
}

std::pair<Slot, bool> Decoder::condition() {
  Operand plain = operand();
  const bool is_negated = std::exchange(plain.is_negated, false);
  return {symbols.source(statement, plain, kPred), is_negated};
}

Address Decoder::address(const Operand& brackets, Space space) {
  if (brackets.parts.empty()) reject("an address is empty");
  return symbols.address(statement, brackets.parts.front(), space);
}

void Decoder::finish() const {
  if (!modifiers_.empty()) throw NotModelled();
  if (operands_left() > 0) reject("there are too many operands");
}

Action do_nothing(Decoder& in) {
  while (in.take_if([](std::string_view /*word*/) { return true; })) {
  }
  while (in.operands_left() > 0) in.operand();
  return [](Context& /*context*/) {};
}

Routine decode(const Module& module, const Function& function) {
  Routine routine;
  routine.function = &function;
  Symbols symbols(module, routine);
  for (const Statement& statement : function.statements) {
    Instruction instruction = {{},         Symbols::kTrue, false, std::string(statement.opcode),
                               &statement, &function};
    for (const std::string_view modifier : statement.modifiers)
      instruction.name += fmt::format(".{}", modifier);
    instruction.is_global = instruction.name.find(".global") != std::string::npos &&
                            stepgemm::is_one_of(statement.opcode, {"ld", "st", "atom", "red"}) &&
                            std::ranges::count(statement.modifiers, "nc") == 0;
    Decoder decoder(symbols, statement);
    try {
      if (statement.guard) {
        Operand predicate = *statement.guard;
        instruction.skipped_if = std::exchange(predicate.is_negated, false);
        instruction.guard = symbols.source(statement, predicate, kPred);
      }
      instruction.action = action_of(decoder);
    } catch (const NotModelled& missing) {
      const std::string what = missing.what.empty() ? instruction.name : missing.what;
      instruction.action = [what](Context& context) {
        context.kernel.refuse(context.thread.site, what);
      };
    }
    routine.code.push_back(std::move(instruction));
  }
  return routine;
}

}  // namespace emulator::from_ptx
