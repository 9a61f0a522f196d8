// The tokens of C++ text, so that nothing in a comment or a string is taken for code.
#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace stepgemm {

// A part of the text: a name, a number, a string, `::`, `->`, a sign, or a whole directive.
using Token = std::string_view;

std::vector<Token> tokens_of(std::string_view text);

// Where the bracket at `open` is closed, or else the last token. It may be a template's `<`.
size_t closing_of(std::span<const Token> tokens, size_t open);

inline bool is_name(Token token) {
  return !token.empty() &&
         (std::isalpha(static_cast<unsigned char>(token.front())) != 0 || token.front() == '_');
}

inline bool is_one_of(Token token, std::initializer_list<Token> words) {
  return std::ranges::find(words, token) != words.end();
}

}  // namespace stepgemm
