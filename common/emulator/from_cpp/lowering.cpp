#include "common/emulator/from_cpp/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <map>
#include <span>
#include <sstream>

#include "common/emulator/program.h"
#include "common/errors.h"
#include "common/tokens.h"

namespace emulator {
namespace {

using stepgemm::is_name;
using stepgemm::is_one_of;
using stepgemm::Token;
using Tokens = std::span<const Token>;

// From here on, the text is that of a line of a file.
struct Origin {
  std::string file;
  int line = 0;
  bool is_own = false;  // the kernel's author wrote it
};

class Lowering {
 public:
  Lowering(std::string_view text, const std::string& entry, bool allows_host_code)
      : text_(text), entry_(entry) {
    for (const Token token : stepgemm::tokens_of(text)) {
      if (token.starts_with('#')) {
        read_line_marker(token);
      } else {
        tokens_.push_back(token);
      }
    }
    if (!allows_host_code) read_declarations();
    for (size_t at = 0; at < tokens_.size(); ++at) lower_word(at);
  }

  Lowered result() {
    const char* copied = text_.data();
    for (const auto& [place, edit] : edits_) {
      result_.text.append(copied, place).append(edit.text);
      copied = place + edit.replaced;
    }
    result_.text.append(copied, text_.data() + text_.size());
    return std::move(result_);
  }

 private:
  struct Edit {
    size_t replaced;
    std::string text;
  };

  // `# 12 "kernel.cu" 2`, where a flag 3 means a system's header.
  void read_line_marker(Token directive) {
    std::istringstream words{std::string(directive.substr(1))};
    Origin origin;
    if (!(words >> origin.line >> std::quoted(origin.file))) return;
    origin.is_own = !is_wrapper(origin.file);
    for (int flag = 0; words >> flag;) origin.is_own = origin.is_own && flag != 3;
    origins_[directive.data() + directive.size() + 1] = origin;
  }

  [[nodiscard]] auto origin_of(Token token) const { return --origins_.upper_bound(token.data()); }

  // Unless the token is not the author's own.
  void refuse(Token token, std::string_view why) const {
    const auto& [start, origin] = *origin_of(token);
    if (!origin.is_own) return;
    const auto line = origin.line + static_cast<int>(std::count(start, &token.front(), '\n'));
    throw stepgemm::InputError(fmt::format("{}\n  {}", why, source_line(origin.file, line)));
  }

  void replace(Token token, std::string text) {
    edits_[token.data()] = {token.size(), std::move(text)};
  }
  void blank_out(Token token) { replace(token, std::string(token.size(), ' ')); }

  [[nodiscard]] Token token(size_t at) const { return at < tokens_.size() ? tokens_[at] : ""; }
  [[nodiscard]] size_t closing(size_t at) const { return stepgemm::closing_of(tokens_, at); }

  // Walks through namespaces and classes, and over the bodies of functions and initializers.
  void read_declarations() {
    std::vector<Token> head;  // since the last declaration, with a bracket for each group
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const Token word = tokens_[at];
      if (word == "template" && token(at + 1) == "<") {
        at = closing(at + 1);
      } else if (is_one_of(word, {";", "}", "public", "protected", "private"})) {
        if (word == ";") lower_variable(head);
        head.clear();
      } else if (word == "__shared__") {
        refuse(word, "declare a __shared__ variable inside a function, or use `stepgemm emulate`");
      } else if (word != "{") {
        head.push_back(word);
        if (word == "(" || word == "[") at = closing(at);
      } else if (const Token function = function_of(head); !function.empty()) {
        require_device_code(head, function);
        at = closing(at);
        head.clear();
      } else if (!opens_scope(head)) {
        at = closing(at);
      } else {
        head = {};
      }
    }
  }

  // The name of the function that `head` begins to define, if it does.
  static Token function_of(Tokens head) {
    if (head.empty() || head.front() == ",") return {};  // more of a constructor's initializers
    for (size_t i = 1; i < head.size(); ++i) {
      if (head[i - 1] == "operator") return head[i - 1];
      if (head[i] == "=") return {};
      const Token next = i + 1 < head.size() ? head[i + 1] : "const";
      if (head[i] == "(" && is_name(head[i - 1]) &&
          !is_one_of(head[i - 1], {"alignas", "__attribute__", "decltype"}) &&
          is_one_of(next, {"const", "noexcept", "requires", "override", "&", ":", "->"})) {
        return head[i - 1];
      }
    }
    return {};
  }

  static bool opens_scope(Tokens head) {
    const auto has = [&](Token word) { return std::ranges::count(head, word) != 0; };
    const bool is_linkage = !head.empty() && head.back().starts_with('"');
    return is_linkage || has("namespace") ||
           (!has("=") && !has("enum") && (has("struct") || has("class") || has("union")));
  }

  void require_device_code(Tokens head, Token function) const {
    const auto is_qualifier = [](Token word) {
      return is_one_of(word, {"__device__", "__global__"});
    };
    if (std::ranges::any_of(head, is_qualifier)) return;
    refuse(function, fmt::format("`{}` lacks {}, so it is host code, which NVRTC refuses", function,
                                 function == entry_ ? "__global__" : "__device__"));
  }

  // The writable __device__ variables share a section, which is one more buffer to a launch.
  void lower_variable(Tokens head) {
    const auto qualifier = std::ranges::find(head, "__device__");
    if (qualifier == head.end() || !function_of(head).empty()) return;
    const auto is_other = [](Token word) {
      return is_one_of(word, {"const", "constexpr", "extern", "operator", "friend"});
    };
    const auto initializer = std::ranges::find(head, "=");
    if (std::any_of(head.begin(), initializer, is_other)) return;
    if (initializer != head.end() && is_one_of(head.back(), {"default", "delete"})) return;
    replace(*qualifier, R"(__attribute__((section("stepgemm_variables"))))");
  }

  void lower_word(size_t at) {
    const Token word = tokens_[at];
    if (!word.starts_with("__") && word != "asm") return;
    if (word == "__device__" && !edits_.contains(word.data())) blank_out(word);
    // One flat function, as on the GPU. A fault can then name each call that led to its line.
    if (word == "__global__") replace(word, "__attribute__((flatten, noinline))");
    if (word == "__launch_bounds__") lower_launch_bounds(at);
    if (word == "__grid_constant__") lower_grid_constant(at);
    if (word == "__shared__") lower_shared(at);
    if (is_one_of(word, {"asm", "__asm", "__asm__"}) && token(at + 2) != "\"\"" &&
        token(at + 3) != "\"\"") {
      refuse(word, "inline PTX needs NVIDIA's compiler: run the program with `stepgemm emulate`");
    }
  }

  void lower_launch_bounds(size_t at) {
    const size_t end = closing(at + 1);
    size_t name = end + 1;
    while (name < tokens_.size() && !is_one_of(token(name), {entry_, "{", ";"})) ++name;
    if (token(name) == entry_) {
      result_.launch_bounds = std::string(token(at + 1).end(), token(end).begin());
    }
    for (size_t i = at; i <= end && i < tokens_.size(); ++i) blank_out(tokens_[i]);
  }

  // The parameter becomes a reference into the launch's own copy, as it is on the card.
  void lower_grid_constant(size_t at) {
    blank_out(tokens_[at]);
    while (at + 1 < tokens_.size() && !is_one_of(token(at + 1), {",", ")"})) {
      if (is_one_of(token(++at), {"<", "("})) at = closing(at);
    }
    const bool has_name = is_name(token(at)) && token(at - 1) != "::";
    replace(token(at), fmt::format(fmt::runtime(has_name ? "&{}" : "{}&"), token(at)));
  }

  // The declaration stays under other names, for its types. Each real name refers to the block's.
  void lower_shared(size_t at) {
    const bool is_extern = token(at - 1) == "extern" || token(at + 1) == "extern";
    result_.has_shared_variables |= !is_extern;
    blank_out(tokens_[at]);
    std::string references;
    for (size_t name = at; at < tokens_.size() && token(at) != ";";) {
      const Token word = token(++at);
      if (is_one_of(word, {"<", "(", "["})) at = closing(at);
      if (is_name(word) && token(at + 1) != "(") name = at;
      if (word != "," && word != ";") continue;
      const Token variable = token(name);
      replace(variable, fmt::format("shared_{}", variable));
      references += fmt::format(
          fmt::runtime(is_extern ? "auto& {0} = *static_cast<decltype(shared_{0})*>("
                                   "emulator::shared_storage(0));"
                                 : "static const char name_of_{0}[] = \"{0}\"; auto& {0} = "
                                   "*static_cast<decltype(shared_{0})*>(emulator::static_shared("
                                   "name_of_{0}, sizeof(shared_{0}), __alignof__(shared_{0})));"),
          variable);
    }
    if (at < tokens_.size()) replace(tokens_[at], "; " + references);
  }

  std::string_view text_;
  const std::string& entry_;
  std::vector<Token> tokens_;  // without directives
  std::map<const char*, Origin> origins_ = {{nullptr, {}}};
  std::map<const char*, Edit> edits_;
  Lowered result_;
};

}  // namespace

Lowered lower(std::string_view preprocessed, const std::string& entry, bool allows_host_code) {
  return Lowering(preprocessed, entry, allows_host_code).result();
}

bool is_wrapper(std::string_view file) {
  const std::string_view folder = file.substr(0, file.rfind('/') + 1);
  return folder.ends_with("common/ptx/") || folder.ends_with("common/emulator/from_cpp/");
}

}  // namespace emulator
