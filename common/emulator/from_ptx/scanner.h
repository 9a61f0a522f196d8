// Reads the tokens of PTX, and the operands that they form.
#pragma once

#include <string_view>
#include <vector>

#include "common/emulator/from_ptx/syntax.h"

namespace emulator::from_ptx {

// Each method throws InputError if the text does not go on as it needs.
class Scanner {
 public:
  // Deeper brackets than this are refused, before they can exhaust the stack.
  static constexpr int kMostDepth = 100;

  explicit Scanner(const File& file);

  // A name, a number, a string, a word that starts with a dot, or a sign. Empty at the end.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] bool is_at_dot() const { return token_.starts_with('.'); }
  [[nodiscard]] bool is_at_name() const;

  std::string_view next();
  bool take(std::string_view token);
  void expect(std::string_view token);
  std::string_view name();
  std::string string();
  // A constant expression.
  int64_t integer(int depth = 0, int least_precedence = 0);
  Operand operand(int depth = 0);
  // Those up to `end`, which is taken too.
  std::vector<Operand> operands(std::string_view end, int depth = 0);

  // "expected X, and found Y"
  [[noreturn]] void miss(std::string_view expected) const;

 private:
  void advance();
  void skip_blanks();
  int64_t single_integer(int depth);
  Operand named_operand();
  std::optional<Operand> float_operand();

  const File& file_;
  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

}  // namespace emulator::from_ptx
