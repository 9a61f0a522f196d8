#include "sass_tools/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace sass {
namespace {

constexpr auto kEnd = std::string_view::npos;
constexpr int kHexadecimal = 16;

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// What follows the first `open`, up to `close` or the end. Empty if there is no `open`.
std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t begin = text.find(open);
  if (begin == kEnd) return "";
  text.remove_prefix(begin + open.size());
  return text.substr(0, text.find(close));
}

template <typename Number>
Number number(std::string_view text, int base = 10) {
  Number value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

struct Place {
  std::string_view file;
  int line = 0;
};

struct Statement {
  std::string_view label;
  std::string_view text;
  Place place;
};

// `inlined` runs from the innermost function out to the kernel. Headers' lines would say little.
Place innermost_in_own_file(const std::vector<Place>& inlined) {
  return *std::ranges::find(inlined, inlined.back().file, &Place::file);
}

// One statement for each of the function's instructions.
std::vector<Statement> read_statements(const Function& function, std::string_view output) {
  std::string_view rest = between(output, "\n.text." + function.name + ":\n", "\t.section");
  std::vector<Statement> statements;
  Statement next;
  std::vector<Place> inlined;
  while (!rest.empty() && statements.size() < function.code.size()) {
    const size_t length = std::min(rest.find('\n'), rest.size());
    const std::string_view line = trim(rest.substr(0, length));
    rest.remove_prefix(std::min(length + 1, rest.size()));

    if (line.starts_with("//## File")) {
      inlined.push_back(
          {between(line, "\"", "\", line "), number<int>(between(line, ", line ", " "))});
    } else if (line.ends_with(':')) {
      next.label = line.substr(0, line.size() - 1);
    } else if (line.starts_with("/*") && number<size_t>(between(line, "/*", "*/"), kHexadecimal) ==
                                             statements.size() * sizeof(Instruction)) {
      if (!inlined.empty()) next.place = innermost_in_own_file(inlined);
      next.text = trim(between(line, "*/", ";"));
      statements.push_back(next);
      next.label = "";
      inlined.clear();
    }
  }
  if (statements.size() != function.code.size()) {
    throw Error(fmt::format("nvdisasm lists {} of the {} instructions of {}", statements.size(),
                            function.code.size(), function.name));
  }
  return statements;
}

using Loop = std::span<const Line>;

// A retry of a wait lies behind the kernel's end and branches back, which makes no loop of it all.
std::vector<Loop> find_loops(std::span<const Line> lines) {
  std::vector<Loop> loops;
  for (auto branch = lines.begin(); branch != lines.end(); ++branch) {
    const std::string_view target = between(branch->text, "`(", ")");
    if (branch->mnemonic() != "BRA" || target.empty()) continue;
    const auto head = std::ranges::find(lines.begin(), branch, target, &Line::label);
    if (head == branch || std::ranges::find(head, branch, "EXIT", &Line::text) != branch) continue;
    loops.emplace_back(head, branch + 1);
  }
  return loops;
}

bool encloses(Loop outer, Loop inner) {
  return outer.size() > inner.size() && outer.front().address <= inner.front().address &&
         outer.back().address >= inner.back().address;
}

}  // namespace

std::string_view Line::mnemonic() const {
  const std::string_view rest = text.starts_with('@') ? between(text, " ", ";") : text;
  return rest.substr(0, rest.find_first_of(". "));
}

std::span<const Line> Listing::main_loop() const {
  const auto is_wgmma = [](const Line& line) { return line.mnemonic().ends_with("GMMA"); };
  const bool uses_tensor_cores = std::ranges::any_of(lines, is_wgmma);
  const auto multiplications = [&](Loop loop) {
    return std::ranges::count_if(loop, [&](const Line& line) {
      return uses_tensor_cores ? is_wgmma(line) : line.mnemonic() == "FFMA";
    });
  };
  std::vector<Loop> loops = find_loops(lines);
  std::erase_if(loops, [&](Loop loop) { return multiplications(loop) == 0; });
  Loop best;
  for (const Loop loop : loops) {
    if (std::ranges::any_of(loops, [&](Loop other) { return encloses(loop, other); })) continue;
    if (multiplications(loop) > multiplications(best)) best = loop;
  }
  return best;
}

Listing read_listing(const Function& function, std::string_view with_cuda_lines,
                     std::string_view with_ptx_lines) {
  const std::vector<Statement> cuda = read_statements(function, with_cuda_lines);
  const std::vector<Statement> ptx = read_statements(function, with_ptx_lines);
  Listing listing = {.function = function, .cuda_file = "", .lines = {}};
  for (size_t i = 0; i < cuda.size(); ++i) {
    if (listing.cuda_file.empty()) listing.cuda_file = cuda[i].place.file;
    listing.lines.push_back(
        {.address = i * sizeof(Instruction),
         .bits = function.code[i],
         .label = std::string(cuda[i].label),
         .text = std::string(cuda[i].text),
         .cuda_line = cuda[i].place.file == listing.cuda_file ? cuda[i].place.line : 0,
         .ptx_line = ptx[i].place.line});
  }
  return listing;
}

}  // namespace sass
