#include "cli/export/excerpts.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "common/errors.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"
#include "common/text.h"
#include "common/tokens.h"

namespace stepgemm {
namespace {

using Words = std::set<std::string, std::less<>>;

// Leaves the first branch of each #if that asks for a card, and no line that speaks to our tools.
std::string card_lines(std::string_view text) {
  enum Branch : uint8_t { kUndecided, kTaken, kSkipped };
  std::vector<Branch> open;
  std::string kept;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("#if")) {
      const bool holds = line.starts_with("#ifdef __CUDACC__") ||
                         line.starts_with("#if defined(__CUDACC__)") ||
                         line.starts_with("#ifndef TRACE_BUFFER");
      open.push_back(holds ? kTaken : kUndecided);
      if (holds) continue;
    } else if (!open.empty() && line.starts_with("#endif")) {
      const Branch closed = open.back();
      open.pop_back();
      if (closed != kUndecided) continue;
    } else if (!open.empty() && line.starts_with("#else") && open.back() == kTaken) {
      open.back() = kSkipped;
    }
    const bool is_for_tools = line.starts_with("// clang-format") ||
                              line.starts_with("//   ./run.sh") ||
                              line.starts_with("// The launch replaces these values");
    if (std::ranges::count(open, kSkipped) == 0 && !is_for_tools) kept += std::string(line) + '\n';
  }
  return kept;
}

// The argument of ON_GPU as a statement. Lines that are aligned with its first move left with it.
std::string unwrapped(std::string_view argument) {
  constexpr std::string_view kAligned = "\n         ";
  const bool is_aligned = argument.find('\n') == argument.find(kAligned);
  const std::string code(argument);
  return (is_aligned ? replace_all(code, kAligned, "\n  ") : code) +
         (code.ends_with('}') ? "" : ";");
}

// Expands the macros that choose between a card, the emulator and a trace.
std::string card_statements(const std::string& text) {
  const std::vector<Token> tokens = tokens_of(text);
  const auto offset = [&](size_t token) -> size_t { return tokens[token].data() - text.data(); };
  std::string result;
  size_t done = 0;
  for (size_t at = 0; at + 1 < tokens.size(); ++at) {
    const Token macro = tokens[at];
    if (!is_one_of(macro, {"ON_GPU", "ON_EMULATOR", "TRACE", "STEPGEMM_ANYWHERE"})) continue;
    result.append(text, done, offset(at) - done);
    if (macro == "STEPGEMM_ANYWHERE") {
      done = offset(at + 1);
      continue;
    }
    const size_t first = offset(at + 1) + 1;
    at = closing_of(tokens, at + 1);
    if (macro == "ON_GPU") {
      result += unwrapped(text.substr(first, offset(at) - first));
    } else {
      result.erase(result.find_last_not_of(" \n") + 1);
    }
    done = text.find(';', offset(at)) + 1;
  }
  return result + text.substr(done);
}

// A declaration or a directive, in whole lines, with the comment above it.
struct Declaration {
  std::string text;
  std::string name;  // none if nothing can ask for it, as with a namespace or a static_assert
  bool is_needed = false;
};

struct SourceFile {
  std::string title;
  std::string heading;
  std::vector<Declaration> declarations;
  std::set<std::string> system_includes;
};

// It stands for a function at each width, whose name is that of its argument in lower case.
constexpr std::string_view kEachWidth = "FOR_EACH_WGMMA_WIDTH";

// The number of tokens in the declaration that `tokens` begin with.
size_t declaration_length(std::span<const Token> tokens) {
  if (tokens[0].starts_with('#') || tokens[0] == "}") return 1;
  if (tokens[0] == kEachWidth) return closing_of(tokens, 1) + 1;
  for (size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at] == ";" || (tokens[at] == "{" && tokens[0] == "namespace")) return at + 1;
    if (!is_one_of(tokens[at], {"(", "{"})) continue;
    at = closing_of(tokens, at);
    if (tokens[at] == "}" && at + 1 < tokens.size() && tokens[at + 1] != ";") return at + 1;
  }
  return tokens.size();
}

std::string declared_name(std::span<const Token> tokens) {
  if (tokens[0].starts_with("#define ") || tokens[0].starts_with("#undef ")) {
    // Macros that are numbered are reached by pasting, as in NAME_##N.
    const Token name = tokens_of(tokens[0].substr(1)).at(1);
    const Token stem = name.substr(0, name.rfind('_') + 1);
    return std::string(is_digits(name.substr(stem.size())) ? stem : name);
  }
  if (tokens[0] == kEachWidth) return lower_case(tokens[2]);
  if (is_one_of(tokens[0], {"namespace", "static_assert"})) return "";
  if (tokens[0] == "enum" && tokens[1] != "class") return "";
  Token name;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (is_one_of(tokens[at], {"alignas", "__launch_bounds__"})) {
      at = closing_of(tokens, at + 1);
    } else if (is_one_of(tokens[at], {"<", "["})) {
      at = closing_of(tokens, at);
    } else if (is_one_of(tokens[at], {"(", "{", "=", ":", ";"})) {
      break;
    } else if (is_name(tokens[at])) {
      name = tokens[at];
    }
  }
  return std::string(name);
}

// Appends the headers that are not yet `pasted`, and then the file itself.
void read_declarations(const std::string& title, const std::string& source,
                       std::set<std::string>& pasted, std::vector<SourceFile>& files) {
  const std::string text = card_statements(card_lines(source));
  const std::vector<Token> tokens = tokens_of(text);
  size_t done = tokens.empty() ? 0 : tokens[0].data() - text.data();
  SourceFile file = {title, text.substr(0, done), {}, {}};
  for (std::span<const Token> rest = tokens; !rest.empty();) {
    const std::span<const Token> own = rest.first(declaration_length(rest));
    rest = rest.subspan(own.size());
    size_t end = text.find('\n', own.back().data() + own.back().size() - text.data()) + 1;
    if (!rest.empty()) end = std::min<size_t>(end, rest[0].data() - text.data());
    if (own[0].starts_with("#include <")) {
      file.system_includes.emplace(own[0]);
    } else if (own[0].starts_with("#include \"")) {
      const std::string name(split(own[0], '"')[1]);
      const auto header = try_read_file(source_root() / name);
      if (!header) {
        throw InputError(
            fmt::format("{} includes {}, which is not in {}", title, name, source_root().string()));
      }
      if (pasted.insert(name).second) read_declarations(name, *header, pasted, files);
    } else if (own[0] != "#pragma once") {
      file.declarations.push_back({text.substr(done, end - done), declared_name(own)});
    }
    done = end;
  }
  files.push_back(std::move(file));
}

void add_words(std::string_view code, Words& words) {
  Token before;
  for (const Token token : tokens_of(code)) {
    if (token.starts_with('#')) add_words(token.substr(1), words);
    const bool is_member = is_one_of(std::exchange(before, token), {".", "->"});
    // The types whose names end so are those of <cstdint>.
    if (is_name(token) && !is_member && !token.ends_with("_t")) words.emplace(token);
  }
}

// Goes by names alone, so it may keep too much, but never too little.
void mark_needed(std::vector<SourceFile>& files, std::string_view user) {
  Words words;
  add_words(user, words);
  for (size_t known = 0; known != words.size();) {
    known = words.size();
    for (SourceFile& file : files) {
      for (auto& [text, name, is_needed] : file.declarations) {
        if (is_needed || !(name.empty() || words.contains(name))) continue;
        is_needed = true;
        add_words(text, words);
      }
    }
  }
}

std::string needed_text(const SourceFile& file) {
  constexpr int kRuleWidth = 97;
  std::string text = fmt::format("\n// {:-<{}}\n", "---- " + file.title + ' ', kRuleWidth);
  // Only a few constants are left of these, and their headings are about the rest.
  if (!is_one_of(file.title,
                 {"common/ptx/target.cuh", "common/ptx/trace.cuh", "common/numerics/problem.h"})) {
    text += file.heading;
  }
  bool begins_paragraph = true;
  for (const Declaration& declaration : file.declarations) {
    const std::string_view lines = declaration.text;
    begins_paragraph = begins_paragraph || lines.starts_with('\n');
    if (!declaration.is_needed) continue;
    if (std::exchange(begins_paragraph, false)) text += '\n';
    text += lines.substr(lines.find_first_not_of('\n'));
  }
  return text;
}

}  // namespace

std::string Excerpts::take(const std::string& title, const std::string& text,
                           std::string_view user) {
  std::vector<SourceFile> files;
  read_declarations(title, text, pasted_, files);
  mark_needed(files, user);
  std::string all;
  for (SourceFile& file : files) {
    const auto is_asked_for = [](const Declaration& declaration) {
      return declaration.is_needed && !declaration.name.empty();
    };
    if (std::ranges::none_of(file.declarations, is_asked_for)) continue;
    system_includes_.merge(file.system_includes);
    all += needed_text(file);
  }
  return all;
}

}  // namespace stepgemm
