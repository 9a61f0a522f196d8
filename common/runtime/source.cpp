#include "common/runtime/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "common/errors.h"
#include "common/runtime/files.h"
#include "common/runtime/module.h"
#include "common/runtime/ready_cubin.h"
#include "common/tokens.h"
#include "sass_tools/interleave.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInstalledSources = "share/stepgemm";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_root(const fs::path& folder) {
  std::error_code error;
  return fs::is_directory(folder / "steps", error) &&
         fs::is_regular_file(folder / "common/ptx/ptx.cuh", error);
}

fs::path find_root() {
  if (const char* given = std::getenv("STEPGEMM_ROOT"); given != nullptr && *given != '\0') {
    if (is_root(given)) return fs::canonical(given);
    throw InputError(fmt::format("STEPGEMM_ROOT is {}, which lacks steps/ or common/", given));
  }
  for (const fs::path& folder : folders_above_module()) {
    if (is_root(folder / kInstalledSources)) return folder / kInstalledSources;
    if (is_root(folder)) return folder;
  }
  if (is_root(STEPGEMM_SOURCE_ROOT)) return STEPGEMM_SOURCE_ROOT;
  throw InputError(
      "cannot find the kernels' sources: set STEPGEMM_ROOT to the folder with steps/ and common/");
}

// A kernel's file or a header, as its editor may have saved it. Empty if it cannot be read.
std::optional<std::string> try_read_source(const fs::path& file) {
  auto text = try_read_file(file);
  if (text && text->find('\0') != std::string::npos) {
    throw InputError(fmt::format("{} is not UTF-8 text. If it is UTF-16, save it again as UTF-8",
                                 file.string()));
  }
  if (text && text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  return text;
}

// A line `constexpr int NAME = VALUE;`, and where its value lies in the text.
struct Definition {
  Token name;
  std::string_view value;
  bool is_nested = false;  // in a function or a class
};

std::vector<Definition> definitions(std::string_view text) {
  const std::vector<Token> tokens = tokens_of(text);
  std::vector<Definition> found;
  int depth = 0;
  for (auto token = tokens.begin(); tokens.end() - token > 3; ++token) {
    depth += static_cast<int>(*token == "{") - static_cast<int>(*token == "}");
    if (token[0] != "constexpr" || token[1] != "int" || token[3] != "=") continue;
    const auto end = std::find(token, tokens.end(), ";");
    if (end != tokens.end()) found.push_back({token[2], {token[3].end(), end->begin()}, depth > 0});
  }
  return found;
}

// There may be several such lines, of which an #if chooses one.
void replace_constant(std::string& text, const std::string& name, int64_t value,
                      const fs::path& file) {
  if (!std::in_range<int>(value)) {
    throw InputError(fmt::format("{}={} does not fit an int", name, value));
  }
  const std::string original = text;
  const std::vector<Definition> all = definitions(original);
  const auto is_outermost = [&](const Definition& line) {
    return line.name == name && !line.is_nested;
  };
  const bool skips_nested = std::ranges::any_of(all, is_outermost);
  if (std::ranges::count(all, name, &Definition::name) == 0) {
    std::string names;
    for (const Definition& line : all)
      names += (names.empty() ? "" : ", ") + std::string(line.name);
    throw InputError(fmt::format("{} has no line `constexpr int {} = ...;`. Its constants: {}",
                                 file.string(), name, names.empty() ? "none" : names));
  }
  for (const Definition& line : all | std::views::reverse) {
    if (line.name != name || (line.is_nested && skips_nested)) continue;
    // A value that spans lines leaves its line breaks, so that later lines keep their numbers.
    text.replace(
        line.value.data() - original.data(), line.value.size(),
        fmt::format(" {}{}", value, std::string(std::ranges::count(line.value, '\n'), '\n')));
  }
}

// Just past the brace that opens the body of the kernel's entry point.
size_t find_body(const std::string& text, const KernelSource& source) {
  bool is_kernel = false;
  bool is_entry = false;
  for (const Token token : tokens_of(text)) {
    is_kernel = (is_kernel || token == "__global__") && token != ";";
    is_entry = is_kernel && (is_entry || token == source.entry);
    if (token == "{" && is_entry) return token.data() + 1 - text.data();
  }
  throw InputError(fmt::format("{} must itself define `__global__ void {}` to be traced",
                               source.file.string(), source.entry));
}

// Makes the kernel in `text` open a TraceScope, and returns the lines that must precede it.
std::string switch_on_tracing(std::string& text, const KernelSource& source) {
  text.insert(find_body(text, source), " const ptx::trace::TraceScope trace_scope;");
  return fmt::format(
      "#define TRACE_BUFFER {}UL\n#define TRACE_BLOCK {}\n#include \"common/ptx/trace.cuh\"\n",
      fmt::ptr(source.trace.buffer), source.trace.block);
}

void append_includes(const std::string& text, const fs::path& folder, std::set<fs::path>& seen,
                     std::string& all) {
  for (const Token token : tokens_of(text)) {
    if (!token.starts_with('#')) continue;
    const std::vector<Token> words = tokens_of(token.substr(1));
    if (words.size() < 2 || words[0] != "include" || !words[1].starts_with('"')) continue;
    const std::string_view name = words[1].substr(1, words[1].size() - 2);
    // A header that is in neither place is for the compiler to report.
    for (const fs::path& base : {folder, source_root()}) {
      const fs::path path = (base / name).lexically_normal();
      if (seen.contains(path)) break;
      const auto header = try_read_source(path);
      if (!header) continue;
      seen.insert(path);
      all += fmt::format("// {}\n{}\n", name, *header);
      append_includes(*header, path.parent_path(), seen, all);
      break;
    }
  }
}

}  // namespace

const fs::path& source_root() {
  static const fs::path root = find_root();
  return root;
}

std::string with_constants(const KernelSource& source) {
  auto text = try_read_source(source.file);
  if (!text) {
    std::error_code error;
    throw InputError(
        fmt::format("cannot read the kernel {}: {}", source.file.string(),
                    fs::exists(source.file, error) ? "not a readable file" : "no such file"));
  }
  for (const auto& [name, value] : source.constants) {
    if (name != kPatternConstant) replace_constant(*text, name, value, source.file);
  }
  return *text;
}

std::string translation_unit(const KernelSource& source) {
  std::string text = with_constants(source);
  std::string values;
  for (const std::string& expression : source.exports) {
    values += fmt::format("static_cast<int>({}), ", expression);
  }
  const std::string tracing = source.trace.buffer ? switch_on_tracing(text, source) : "";
  return fmt::format(
      "{}#line 1 {:?}\n{}\n#line 1 \"<constants that the launch reads from the kernel>\"\n"
      "extern \"C\" __device__ const int stepgemm_exports[] = {{{}0}};\n",
      tracing, source.file.string(), text, values);
}

int pattern_of(const KernelSource& source) {
  const auto found = source.constants.find(kPatternConstant);
  if (found == source.constants.end()) return sass::kAsCompiled;
  if (found->second < sass::kAsCompiled || !std::in_range<int>(found->second)) {
    throw InputError(fmt::format(
        "{}={} is no pattern: give N to yield on every Nth FFMA, {} for none, or {} for no patch",
        kPatternConstant, found->second, sass::kNeverYield, sass::kAsCompiled));
  }
  return static_cast<int>(found->second);
}

std::string kernel_key(const KernelSource& source) {
  std::error_code error;
  const bool is_ready = is_ready_cubin(source) && fs::exists(source.file, error);
  // A kernel reports its constants, so a pinned "as compiled" is not the same as no pattern.
  return fmt::format(
      "{} {} {}\n{}", source.entry, pattern_of(source), source.constants.contains(kPatternConstant),
      is_ready ? source.file.string() + settings_definition(source) : translation_unit(source));
}

std::string without_installation(std::string unit) {
  const std::string root = source_root();
  const size_t at = root.ends_with(kInstalledSources) ? unit.find(root) : std::string::npos;
  if (at != std::string::npos) unit.erase(at, root.size());
  return unit;
}

std::string included_text(const std::string& text, const fs::path& folder) {
  std::set<fs::path> seen;
  std::string all;
  append_includes(text, folder, seen, all);
  return all;
}

std::string first_lines(const std::string& messages) {
  constexpr int kMostLines = 60;
  constexpr size_t kMostBytes = 8000;
  size_t end = 0;
  for (int lines = 0; end < std::min(messages.size(), kMostBytes) && lines < kMostLines; ++end) {
    lines += static_cast<int>(messages[end] == '\n');
  }
  return end == messages.size() ? messages : messages.substr(0, end) + "(and so on)\n";
}

}  // namespace stepgemm
