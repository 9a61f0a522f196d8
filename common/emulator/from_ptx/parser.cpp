#include "common/emulator/from_ptx/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

#include "common/emulator/from_ptx/scanner.h"
#include "common/errors.h"
#include "common/tokens.h"

namespace emulator::from_ptx {
namespace {

using stepgemm::is_one_of;

constexpr int64_t kMostVariableBytes = int64_t{1} << 36;
constexpr int64_t kMostAlignment = 1 << 16;

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".global") return Space::kGlobal;
  if (directive == ".shared") return Space::kShared;
  if (directive == ".local") return Space::kLocal;
  if (directive == ".const") return Space::kConst;
  if (directive == ".param") return Space::kParam;
  return std::nullopt;
}

void flatten(const Operand& value, std::vector<Operand>& into) {
  if (value.kind != Operand::Kind::kList) into.push_back(value);
  for (const Operand& part : value.parts) flatten(part, into);
}

class Parser {
 public:
  explicit Parser(File& file) : file_(file), in_(file) {}

  void parse_file() {
    Braces& scope = file_.scopes.emplace_back();
    scope.variables[kReservedShared.name] = &file_.variables.emplace_back(kReservedShared);
    parse_header();
    while (!in_.peek().empty()) {
      if (is_one_of(in_.peek(), {".visible", ".extern", ".weak", ".common"})) in_.next();
      if (in_.peek() == ".entry" || in_.peek() == ".func") {
        parse_function(scope);
      } else if (in_.take(".file")) {
        parse_source();
      } else if (in_.take(".section")) {
        skip_past("}");
      } else if (!parse_declaration(scope)) {
        in_.miss("a function or a variable");
      }
    }
  }

 private:
  void skip_past(std::string_view end) {
    while (in_.next() != end) {
    }
  }

  void parse_header() {
    if (!in_.take(".version")) in_.miss("PTX, which starts with `.version`");
    in_.next();
    in_.expect(".target");
    const std::string_view target = in_.peek();
    if (target.starts_with("sm_") && std::ranges::count_if(target, isdigit) > 2) {
      file_.reject(in_.line(), "this is for a later card than Hopper. Compile it for sm_90a");
    }
    do {
      in_.name();
    } while (in_.take(","));
    in_.expect(".address_size");
    in_.expect("64");
  }

  void parse_source() {
    const int64_t number = in_.integer();
    std::string& path = file_.sources[number] = in_.string();
    if (in_.peek().starts_with('"')) path += '/' + in_.string();
    while (in_.take(",")) in_.integer();
  }

  Type parse_type() {
    const auto type = in_.is_at_dot() ? type_named(in_.peek().substr(1)) : std::nullopt;
    // Only instructions that are refused later can use such a register.
    if (in_.take(".b128")) return kU64;
    if (!type) in_.miss("a type that the emulator knows");
    in_.next();
    return *type;
  }

  int64_t parse_count(int64_t most) {
    const int64_t count = in_.integer();
    if (count < 0 || count > most)
      file_.reject(in_.line(), fmt::format("{} is out of range", count));
    return count;
  }

  // All that comes before a variable's name.
  Variable parse_kind(Space space) {
    Variable kind = {.space = space, .name = {}, .line = in_.line()};
    if (in_.take(".attribute")) skip_past(")");
    if (in_.take(".align")) kind.alignment = parse_count(kMostAlignment);
    const int elements = in_.take(".v2") ? 2 : in_.take(".v4") ? 4 : 1;
    kind.type = parse_type();
    kind.bytes = static_cast<uint64_t>(elements) * kind.type.bytes();
    kind.alignment = std::max(kind.alignment, kind.bytes);
    if (kind.bytes == 0 || !std::has_single_bit(kind.alignment)) {
      file_.reject(kind.line, "no variable can have this type and alignment");
    }
    // What a pointer promises about its target.
    if (in_.take(".ptr") && space_named(in_.peek())) in_.next();
    if (in_.take(".align")) in_.integer();
    return kind;
  }

  const Variable* parse_variable(Braces& scope, const Variable& kind) {
    Variable& variable = file_.variables.emplace_back(kind);
    variable.name = in_.name();
    while (in_.take("[")) {
      const auto most = kMostVariableBytes / std::max<int64_t>(variable.bytes, 1);
      variable.bytes *= in_.peek() == "]" ? 0 : parse_count(most);
      in_.expect("]");
    }
    if (in_.take("=")) flatten(in_.operand(), variable.initializer);
    const uint64_t given = variable.initializer.size() * variable.type.bytes();
    if (variable.bytes == 0) variable.bytes = given;
    if (given > variable.bytes) file_.reject(kind.line, "this has too many values");
    return scope.variables[variable.name] = &variable;
  }

  bool parse_declaration(Braces& scope) {
    if (in_.take(".pragma")) {
      skip_past(";");
      return true;
    }
    if (const auto space = space_named(in_.peek())) {
      in_.next();
      const Variable kind = parse_kind(*space);
      do {
        parse_variable(scope, kind);
      } while (in_.take(","));
    } else if (in_.take(".reg")) {
      const Type type = parse_type();
      do {
        const std::string_view name = in_.name();
        const bool is_range = in_.take("<");
        const uint64_t count = is_range ? parse_count(INT32_MAX) : 0;
        (is_range ? scope.register_ranges : scope.registers)[name] = {type, count};
        if (is_range) in_.expect(">");
      } while (in_.take(","));
    } else {
      return false;
    }
    in_.expect(";");
    return true;
  }

  std::vector<const Variable*> parse_parameters(Braces& scope) {
    std::vector<const Variable*> all;
    if (!in_.take("(")) return all;
    while (!in_.take(")")) {
      if (!all.empty()) in_.expect(",");
      in_.expect(".param");
      all.push_back(parse_variable(scope, parse_kind(Space::kParam)));
    }
    return all;
  }

  void parse_function(const Braces& outer) {
    Braces& scope = file_.scopes.emplace_back(Braces{.outer = &outer});
    Function function = {.name = {}, .line = in_.line()};
    function.is_kernel = in_.next() == ".entry";
    function.results = parse_parameters(scope);
    function.name = in_.name();
    function.parameters = parse_parameters(scope);
    while (in_.is_at_dot()) {
      if (in_.peek() == ".pragma" && parse_declaration(scope)) continue;
      std::vector<int64_t>& values = function.directives[in_.next().substr(1)];
      if (in_.is_at_dot() || in_.peek() == "{" || in_.peek() == ";") continue;
      do {
        values.push_back(parse_count(UINT16_MAX));
      } while (in_.take(",") && values.size() < 3);
    }
    function.has_body = !in_.take(";");
    location_ = nullptr;
    if (function.has_body) parse_block(function, scope, 0);
    Function& known = file_.functions[function.name];
    if (known.has_body && function.has_body) file_.reject(function.line, "this is defined twice");
    if (!known.has_body) known = std::move(function);
  }

  void parse_block(Function& function, Braces& scope, int depth) {
    if (depth > Scanner::kMostDepth) in_.miss("fewer braces");
    in_.expect("{");
    while (!in_.take("}")) {
      if (in_.peek() == "{") {
        parse_block(function, file_.scopes.emplace_back(Braces{.outer = &scope}), depth + 1);
      } else if (in_.take(".loc")) {
        parse_location();
        if (function.location == nullptr) function.location = location_;
      } else if (!parse_declaration(scope)) {
        parse_statement(function, scope);
      }
    }
  }

  // An inlined call names the place of its caller, whose own .loc came before.
  void parse_location() {
    const auto parse_place = [&] {
      return std::array{in_.integer(), in_.integer(), in_.integer()};
    };
    const auto place = parse_place();
    const Location* caller = nullptr;
    if (in_.take(",")) {
      skip_past("inlined_at");
      const auto outer = parse_place();
      caller = latest_at_.contains(outer)
                   ? latest_at_[outer]
                   : &file_.locations.emplace_back(Location{outer[0], outer[1]});
    }
    location_ = latest_at_[place] =
        &file_.locations.emplace_back(Location{place[0], place[1], caller});
  }

  void parse_label(std::string_view name, const Function& function, Braces& scope) {
    if (in_.take(".branchtargets")) {
      scope.branch_targets[name] = in_.operands(";");
    } else if (in_.take(".callprototype") || in_.take(".calltargets")) {
      skip_past(";");
    } else if (!scope.labels.emplace(name, function.statements.size()).second) {
      file_.reject(in_.line(), fmt::format("the label {} is defined twice", name));
    } else {
      // Triton also marks its lines with labels, to which nothing jumps.
      is_after_label_ = is_after_label_ || !name.starts_with("$L__tmp");
    }
  }

  void parse_statement(Function& function, Braces& scope) {
    Statement statement;
    statement.scope = &scope;
    statement.location = location_;
    statement.line = in_.line();
    if (in_.take("@")) {
      const bool is_negated = in_.take("!");
      statement.guard = {
          .kind = Operand::Kind::kName, .name = in_.name(), .is_negated = is_negated};
    }
    if (!in_.is_at_name()) in_.miss("an instruction");
    statement.opcode = in_.next();
    if (!statement.guard && in_.take(":")) return parse_label(statement.opcode, function, scope);
    statement.has_label = std::exchange(is_after_label_, false);
    while (in_.is_at_dot()) statement.modifiers.push_back(in_.next().substr(1));
    if (statement.opcode == "call") {
      do {
        if (in_.take("(")) {
          statement.operands.push_back({.kind = Operand::Kind::kList, .parts = in_.operands(")")});
        } else {
          statement.operands.push_back(in_.operand());
        }
      } while (in_.take(","));
      in_.expect(";");
    } else {
      statement.operands = in_.operands(";");
    }
    function.statements.push_back(std::move(statement));
  }

  File& file_;
  Scanner in_;
  const Location* location_ = nullptr;
  bool is_after_label_ = false;
  std::map<std::array<int64_t, 3>, const Location*> latest_at_;  // by file, line and column
};

}  // namespace

std::string File::quote(int line) const {
  constexpr size_t kShown = 120;
  std::istringstream lines(text);
  std::string shown;
  for (int left = line; left > 0 && std::getline(lines, shown);) --left;
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, ' ');
  shown.erase(0, shown.find_first_not_of(' '));
  shown.erase(std::min(shown.find_last_not_of(' ') + 1, kShown));
  return fmt::format("{}:{}: {}", name, line, shown);
}

void File::reject(int line, std::string_view why) const {
  throw stepgemm::InputError(fmt::format("cannot read the PTX: {}\n    {}", why, quote(line)));
}

std::unique_ptr<const File> parse(std::string text, std::string name) {
  auto file = std::make_unique<File>();
  file->name = std::move(name);
  file->text = std::move(text);
  Parser(*file).parse_file();
  return file;
}

}  // namespace emulator::from_ptx
