#include "common/emulator/from_ptx/scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace emulator::from_ptx {
namespace {

constexpr int kHexadecimal = 16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

bool has_prefix(std::string_view number, char letter) {
  return number.size() > 2 && number[0] == '0' && std::tolower(number[1]) == letter;
}

size_t length_of_token(std::string_view text) {
  if (text.starts_with('"')) return std::min(text.find_first_of("\"\n", 1), text.size() - 1) + 1;
  if (text.starts_with("<<") || text.starts_with(">>")) return 2;
  if (!is_in_word(text[0]) && text[0] != '.' && text[0] != '%') return 1;
  const bool is_decimal = is_digit(text[0]) && !has_prefix(text, 'x') && !has_prefix(text, 'f') &&
                          !has_prefix(text, 'd');
  size_t end = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    const bool is_exponent_sign = (c == '-' || c == '+') && std::tolower(text[end - 1]) == 'e';
    if (text[0] == '.' && text.substr(end, 2) == "::") {
      ++end;
    } else if (!is_in_word(c) && !(is_decimal && (c == '.' || is_exponent_sign))) {
      break;
    }
  }
  return end;
}

template <typename Number, typename... Base>
std::optional<Number> whole_number(std::string_view digits, Base... base) {
  Number value = 0;
  const char* const end = std::to_address(digits.end());
  const auto result = std::from_chars(std::to_address(digits.begin()), end, value, base...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

// As in C. 0 for what is no operator.
int precedence_of(std::string_view token) {
  constexpr std::array<std::pair<std::string_view, int>, 10> kOperators = {{{"|", 1},
                                                                            {"^", 2},
                                                                            {"&", 3},
                                                                            {"<<", 4},
                                                                            {">>", 4},
                                                                            {"+", 5},
                                                                            {"-", 5},
                                                                            {"*", 6},
                                                                            {"/", 6},
                                                                            {"%", 6}}};
  const auto* found =
      std::ranges::find(kOperators, token, &std::pair<std::string_view, int>::first);
  return found == kOperators.end() ? 0 : found->second;
}

Integer apply(char sign, Integer a, Integer b) {
  const int shift = static_cast<int>(b & (kRegisterBits - 1));
  switch (sign) {
    case '|':
      return a | b;
    case '^':
      return a ^ b;
    case '&':
      return a & b;
    case '<':
      return a << shift;
    case '>':
      return a >> shift;
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    case '/':
      return a / b;
    default:
      return a % b;
  }
}

}  // namespace

Scanner::Scanner(const File& file) : file_(file), rest_(file.text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  // NVRTC counts the string's last zero as part of its PTX.
  if (rest_.ends_with('\0')) rest_.remove_suffix(1);
  advance();
}

void Scanner::skip_blanks() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) file_.reject(line_, "this comment never ends");
      length += 2;
    } else if (std::isspace(static_cast<unsigned char>(rest_[0])) == 0) {
      return;
    }
    // The end of the file counts as part of its last line.
    line_ += static_cast<int>(
        std::ranges::count(rest_.substr(0, std::min(length, rest_.size() - 1)), '\n'));
    rest_.remove_prefix(length);
  }
}

void Scanner::advance() {
  skip_blanks();
  token_ = rest_.substr(0, rest_.empty() ? 0 : length_of_token(rest_));
  rest_.remove_prefix(token_.size());
}

bool Scanner::is_at_name() const {
  return !token_.empty() && !is_digit(token_[0]) &&
         (is_in_word(token_[0]) || (token_[0] == '%' && token_.size() > 1));
}

std::string_view Scanner::next() {
  if (token_.empty()) miss("more");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Scanner::take(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!take(token)) miss(fmt::format("`{}`", token));
}

void Scanner::miss(std::string_view expected) const {
  constexpr size_t kShown = 40;
  file_.reject(line_, fmt::format("expected {}, and found {}", expected,
                                  token_.empty() ? "the end of the file: it is cut short"
                                                 : fmt::format("{:?}", token_.substr(0, kShown))));
}

std::string_view Scanner::name() {
  if (!is_at_name()) miss("a name");
  return next();
}

std::string Scanner::string() {
  if (token_.size() < 2 || !token_.starts_with('"') || !token_.ends_with('"')) miss("a string");
  const std::string_view quoted = next();
  // Bytes outside ASCII, as in a path, are written as a backslash and three octal digits.
  constexpr int kOctal = 8;
  std::string text;
  for (size_t at = 1; at + 1 < quoted.size(); ++at) {
    const auto code =
        quoted[at] == '\\' ? whole_number<uint8_t>(quoted.substr(++at, 3), kOctal) : std::nullopt;
    text += code ? static_cast<char>(*code) : quoted[at];
    if (code) at += 2;
  }
  return text;
}

int64_t Scanner::single_integer(int depth) {
  if (depth > kMostDepth) miss("a simpler expression");
  if (take("+")) return single_integer(depth + 1);
  if (take("-")) return static_cast<int64_t>(-Integer{single_integer(depth + 1)});
  if (take("~")) return ~single_integer(depth + 1);
  if (take("(")) {
    const int64_t value = integer(depth + 1);
    expect(")");
    return value;
  }
  std::string_view digits = token_;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  const auto value = has_prefix(digits, 'x')
                         ? whole_number<uint64_t>(digits.substr(2), kHexadecimal)
                     : has_prefix(digits, 'b') ? whole_number<uint64_t>(digits.substr(2), 2)
                     : digits.starts_with('0') ? whole_number<uint64_t>(digits, 8)
                                               : whole_number<uint64_t>(digits, 10);
  if (!value) miss("an integer");
  advance();
  return static_cast<int64_t>(*value);
}

int64_t Scanner::integer(int depth, int least_precedence) {
  int64_t value = single_integer(depth);
  while (precedence_of(token_) > least_precedence) {
    const std::string_view sign = next();
    const int64_t other = integer(depth + 1, precedence_of(sign));
    if (other == 0 && (sign == "/" || sign == "%")) file_.reject(line_, "this divides by zero");
    value = static_cast<int64_t>(apply(sign[0], value, other));
  }
  return value;
}

std::optional<Operand> Scanner::float_operand() {
  const Scanner start = *this;
  const bool is_negative = take("-");
  Operand number = {.kind = Operand::Kind::kFloat, .is_fp32 = has_prefix(token_, 'f')};
  std::optional<uint64_t> bits;
  if (number.is_fp32 || has_prefix(token_, 'd')) {
    bits = whole_number<uint64_t>(token_.substr(2), kHexadecimal);
  } else if (!token_.empty() && is_digit(token_[0]) && !has_prefix(token_, 'x') &&
             token_.find_first_of(".eE") != std::string_view::npos) {
    if (const auto value = whole_number<double>(token_)) bits = std::bit_cast<uint64_t>(*value);
  }
  if (!bits) {
    std::tie(rest_, token_, line_) = std::tie(start.rest_, start.token_, start.line_);
    return std::nullopt;
  }
  advance();
  number.bits = *bits ^ uint64_t{is_negative}
                            << (number.is_fp32 ? kF32.bits - 1 : kRegisterBits - 1);
  return number;
}

Operand Scanner::named_operand() {
  Operand named = {.kind = Operand::Kind::kName, .is_negated = take("!")};
  named.name = name();
  if (named.name == "generic" && take("(")) {
    named.name = name();
    named.is_generic = true;
    expect(")");
  }
  // %tid.x
  if (is_at_dot() && token_.data() == named.name.data() + named.name.size()) {
    named.name = {named.name.data(), named.name.size() + next().size()};
  }
  if (token_ == "+" || token_ == "-") named.bits = integer();
  return named;
}

Operand Scanner::operand(int depth) {
  if (depth > kMostDepth) miss("a simpler operand");
  if (take("{")) return {.kind = Operand::Kind::kList, .parts = operands("}", depth + 1)};
  if (take("[")) return {.kind = Operand::Kind::kAddress, .parts = operands("]", depth + 1)};
  if (is_at_name() || token_ == "!") {
    // Read apart: GCC 12 destroys the wrong objects if an element of a braced list throws.
    Operand first = named_operand();
    if (!take("|")) return first;
    const Operand second = named_operand();
    return {.kind = Operand::Kind::kPair, .parts = {first, second}};
  }
  if (auto number = float_operand()) return *number;
  return {.bits = static_cast<uint64_t>(integer(depth))};
}

std::vector<Operand> Scanner::operands(std::string_view end, int depth) {
  std::vector<Operand> all;
  while (!take(end)) {
    if (!all.empty() && !take(",")) miss(fmt::format("`,` or `{}`", end));
    all.push_back(operand(depth));
  }
  return all;
}

}  // namespace emulator::from_ptx
