#include "common/tokens.h"

#include <string>

namespace stepgemm {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

size_t past(std::string_view text, std::string_view end, size_t from) {
  const size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

// The length of the run that `continues` accepts, where a backslash takes the next character along.
template <typename Test>
size_t run_length(std::string_view text, const Test& continues) {
  size_t at = 1;
  while (at < text.size() && continues(text[at])) {
    at += text.substr(at).starts_with("\\\r\n") ? 3 : text[at] == '\\' ? 2 : 1;
  }
  return std::min(at, text.size());
}

// The length of the blank or the comment that `text` begins with, or 0.
size_t gap_length(std::string_view text) {
  if (text.starts_with("//")) return run_length(text, [](char c) { return c != '\n'; });
  if (text.starts_with("/*")) return past(text, "*/", 2);
  if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) return past(text, "\n", 0);
  return std::isspace(static_cast<unsigned char>(text.front())) != 0 ? 1 : 0;
}

size_t token_length(std::string_view text) {
  const char first = text.front();
  if (text.starts_with("R\"")) {
    const size_t open = std::min(text.find('('), text.size());
    return past(text, ")" + std::string(text.substr(2, open - 2)) + '"', open);
  }
  if (first == '"' || first == '\'') {
    const size_t end = run_length(text, [&](char c) { return c != first && c != '\n'; });
    return end + static_cast<size_t>(text.substr(end).starts_with(first));
  }
  if (std::isdigit(static_cast<unsigned char>(first)) != 0) {
    return run_length(text, [](char c) { return is_in_word(c) || c == '.' || c == '\''; });
  }
  if (is_in_word(first)) return run_length(text, is_in_word);
  return is_one_of(text.substr(0, 2), {"::", "->", "<=", "<<"}) ? 2 : 1;
}

// Among a template's parameters, a `<` between blanks compares, and any other opens a list.
bool opens_list(std::span<const Token> tokens, size_t at) {
  if (tokens[at] != "<" || at + 1 == tokens.size()) return false;
  return tokens[at - 1].end() == tokens[at].begin() || tokens[at].end() == tokens[at + 1].begin();
}

size_t directive_length(std::string_view text) {
  size_t at = 0;
  while (at < text.size() && text[at] != '\n') {
    const size_t gap = gap_length(text.substr(at));
    at += gap != 0 ? gap : token_length(text.substr(at));
  }
  return at;
}

}  // namespace

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    size_t length = gap_length(text);
    if (length == 0) {
      length = text.front() == '#' ? directive_length(text) : token_length(text);
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

size_t closing_of(std::span<const Token> tokens, size_t open) {
  const bool is_template = open < tokens.size() && tokens[open] == "<";
  for (size_t at = open + 1; at < tokens.size(); ++at) {
    const Token token = tokens[at];
    if (is_one_of(token, {")", "]", "}"}) || (is_template && token == ">")) return at;
    if (is_one_of(token, {"(", "[", "{"}) || (is_template && opens_list(tokens, at))) {
      at = closing_of(tokens, at);
    }
  }
  return tokens.size() - 1;
}

}  // namespace stepgemm
