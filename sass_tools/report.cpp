#include "sass_tools/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

namespace sass {
namespace {

using Lines = std::span<const Line>;

constexpr std::string_view kColumns = "address stall yield wait   write read  cuda   ptx\n";

int count(Lines lines, std::string_view mnemonic_end) {
  return static_cast<int>(std::ranges::count_if(
      lines, [&](const Line& line) { return line.mnemonic().ends_with(mnemonic_end); }));
}

int sum(Lines lines, const std::function<int(const Instruction&)>& term) {
  int total = 0;
  for (const Line& line : lines) total += term(line.bits);
  return total;
}

int yielding_ffma(const Instruction& bits) { return bits[kOpcode] == kFfma && bits.yields(); }

int reused_operands(const Instruction& bits) {
  return bits[kOpcode] == kFfma ? bits.reuses(0) + bits.reuses(1) + bits.reuses(2) : 0;
}

std::vector<std::pair<std::string_view, int>> figures(const Listing& listing) {
  const Lines loop = listing.main_loop();
  return {{"registers at launch", listing.function.registers},
          {"bytes of stack", listing.function.stack_bytes},
          {"spill stores (STL)", count(listing.lines, "STL")},
          {"spill loads (LDL)", count(listing.lines, "LDL")},
          {"instructions", static_cast<int>(listing.lines.size())},
          {"in the main loop", static_cast<int>(loop.size())},
          {"  wgmmas", count(loop, "GMMA")},
          {"  FFMAs", count(loop, "FFMA")},
          {"  FFMAs that yield", sum(loop, yielding_ffma)},
          {"  FFMA operands reused", sum(loop, reused_operands)},
          {"  cycles of stall", sum(loop, [](const Instruction& bits) { return bits[kStall]; })}};
}

std::string or_dot(int value, int none) { return value == none ? "." : std::to_string(value); }

std::string annotate(const Line& line) {
  std::string waits;
  for (int barrier = 0; barrier < kWaitMask.bits; ++barrier) {
    if ((line.bits[kWaitMask] >> barrier & 1) != 0) waits += std::to_string(barrier);
  }
  return fmt::format("{:>7x} {:>5} {:>5} {:<6} {:>5} {:>4} {:>5} {:>5}  {}\n", line.address,
                     line.bits[kStall], line.bits.yields() ? "Y" : ".", waits.empty() ? "." : waits,
                     or_dot(line.bits[kWriteBarrier], kNoBarrier),
                     or_dot(line.bits[kReadBarrier], kNoBarrier), or_dot(line.cuda_line, 0),
                     or_dot(line.ptx_line, 0), line.text);
}

std::string compare_hints(Lines first, Lines second) {
  std::string text;
  int changed = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i].bits == second[i].bits) continue;
    text += fmt::format("-{}+{}", annotate(first[i]), annotate(second[i]));
    ++changed;
  }
  if (changed == 0) return "The code is the same, bit for bit.\n";
  return fmt::format("Only yield and reuse bits differ, in {} of {} instructions.\n {}{}", changed,
                     first.size(), kColumns, text);
}

std::string compare_counts(Lines first, Lines second) {
  std::map<std::string_view, std::array<int, 2>> counts;
  for (const Line& line : first) ++counts[line.mnemonic()][0];
  for (const Line& line : second) ++counts[line.mnemonic()][1];
  std::string text;
  for (const auto& [mnemonic, both] : counts) {
    if (both[0] != both[1]) text += fmt::format("{:<24}{:>8}{:>8}\n", mnemonic, both[0], both[1]);
  }
  if (text.empty()) return "The mnemonics are the same, but not their order, operands or stalls.\n";
  return "The instructions differ. These do so in number:\n" + text;
}

}  // namespace

std::string summary(std::span<const Listing> listings) {
  std::vector<std::string> rows;
  for (const Listing& listing : listings) {
    size_t row = 0;
    for (const auto& [name, value] : figures(listing)) {
      if (row == rows.size()) rows.push_back(fmt::format("{:<24}", name));
      rows[row++] += fmt::format("{:>8}", value);
    }
  }
  std::string text;
  for (const std::string& row : rows) text += row + '\n';
  return text;
}

std::string source_lines(Lines lines, int Line::* origin,
                         std::span<const std::string_view> source) {
  std::set<size_t> numbers;
  for (const Line& line : lines) numbers.insert(line.*origin);
  std::string text;
  for (const size_t number : numbers) {
    if (number == 0 || number > source.size()) continue;
    text += fmt::format("{:>5}  {}\n", number, source[number - 1]);
  }
  return text;
}

std::string annotate(Lines lines) {
  std::string text(kColumns);
  for (const Line& line : lines) {
    if (!line.label.empty()) text += line.label + ":\n";
    text += annotate(line);
  }
  return text;
}

std::string compare(Lines first, Lines second) {
  const auto bare = [](const Line& line) { return line.bits.without_hints(); };
  return std::ranges::equal(first, second, {}, bare, bare) ? compare_hints(first, second)
                                                           : compare_counts(first, second);
}

}  // namespace sass
