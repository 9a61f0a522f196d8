#include "common/files/spreadsheet.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <optional>
#include <utility>

#include "common/errors.h"
#include "common/files/mapped_file.h"
#include "common/text.h"

namespace stepgemm {
namespace {

constexpr size_t kGroupDigits = 3;
constexpr size_t kMaxMebibytes = 1;
constexpr size_t kMaxBytes = kMaxMebibytes << 20;

// Only ASCII matters in a table of numbers. Other characters are kept in the basic plane's UTF-8.
std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  constexpr unsigned kMore = 0x80;  // marks each byte after the first, which holds six bits
  constexpr unsigned kSixBits = 0x3F;
  std::string text;
  const auto put = [&](unsigned byte) { text += static_cast<char>(byte); };
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    const unsigned unit = big_endian ? first << 8 | second : second << 8 | first;
    if (unit < 0x80) {
      put(unit);
      continue;
    }
    if (unit < 0x800) {
      put(0xC0 | unit >> 6);
    } else {
      put(0xE0 | unit >> 12);
      put(kMore | (unit >> 6 & kSixBits));
    }
    put(kMore | (unit & kSixBits));
  }
  return text;
}

// Removes a quoted cell from the front of `text`, and returns what stood between the quotes.
std::string take_quoted(std::string_view& text, int line) {
  std::string cell;
  while (true) {
    const size_t close = text.find('"', 1);
    if (close == std::string_view::npos) {
      throw InputError(fmt::format("line {}: a quote is never closed", line));
    }
    cell += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    if (!text.starts_with('"')) return cell;
    cell += '"';
  }
}

// Removes a cell from the front of `text`, up to the delimiter or the line end that follows it.
std::string take_cell(std::string_view& text, char delimiter, int& line) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.starts_with("=\"")) text.remove_prefix(1);  // how Excel is told to keep text as it is
  std::string cell = text.starts_with('"') ? take_quoted(text, line) : "";
  line += static_cast<int>(std::ranges::count(cell, '\n'));
  const size_t end = std::min(text.size(), text.find_first_of(std::string{delimiter, '\n'}));
  cell += text.substr(0, end);
  text.remove_prefix(end);
  return std::string(trim(cell));
}

// "4096" for 4096, and for 4,096 with any of the usual separators of thousands.
std::optional<std::string> without_grouping(std::string_view number) {
  if (is_digits(number)) return std::string(number);
  for (const char separator : {',', '.', ' ', '\'', '_'}) {
    const std::vector<std::string_view> groups = split(number, separator);
    const auto is_full = [](std::string_view group) { return group.size() == kGroupDigits; };
    if (std::ranges::all_of(groups, is_digits) && groups.front().size() <= kGroupDigits &&
        !number.starts_with('0') && std::all_of(groups.begin() + 1, groups.end(), is_full)) {
      return replace_all(std::string(number), {&separator, 1}, "");
    }
  }
  return std::nullopt;
}

// "4096" for 4096.0 and 4,096.00.
std::optional<std::string> without_zero_fraction(std::string_view number) {
  const size_t point = number.find_last_of(".,");
  if (point == std::string_view::npos || number.find(number[point]) != point ||
      number.find_first_not_of('0', point + 1) != std::string_view::npos) {
    return std::nullopt;
  }
  return without_grouping(number.substr(0, point));
}

// "4096" for 4.096e+03 and 4.0960e3, which show every digit.
std::optional<std::string> without_exponent(std::string_view number) {
  const std::string plain = replace_all(replace_all(std::string(number), ",", "."), "e+", "e");
  const std::vector<std::string_view> parts = split(plain, 'e');
  const std::vector<std::string_view> mantissa = split(parts.front(), '.');
  const std::optional<size_t> exponent = parse_number<size_t>(parts.back());
  if (parts.size() == 2 && exponent == 0 && is_digits(parts[0])) return std::string(parts[0]);
  if (parts.size() != 2 || mantissa.size() != 2 || !exponent || *exponent > mantissa[1].size() ||
      !std::ranges::all_of(mantissa, is_digits)) {
    return std::nullopt;
  }
  return without_zero_fraction(fmt::format("{}{}.{}", mantissa[0], mantissa[1].substr(0, *exponent),
                                           mantissa[1].substr(*exponent)));
}

}  // namespace

std::string read_spreadsheet_text(const std::filesystem::path& file) {
  require_readable(file);
  std::ifstream stream(file, std::ios::binary);
  std::string text(kMaxBytes + 1, '\0');
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  if (text.starts_with("PK\3\4") || text.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError(fmt::format("{} is a workbook: save the sheet as CSV", file.string()));
  }
  if (text.size() > kMaxBytes) {
    throw InputError(fmt::format("{} has more than {} MiB, which is too much for a list of shapes",
                                 file.string(), kMaxMebibytes));
  }
  const bool big_endian = text.starts_with("\xFE\xFF") || text.starts_with('\0');
  if (big_endian || text.starts_with("\xFF\xFE") || text.find('\0') == 1) {
    text = utf16_to_utf8(text, big_endian);
  }
  using Replacement = std::pair<std::string_view, std::string_view>;
  for (const auto& [from, to] : {
           Replacement{"\uFEFF", ""},   // byte-order mark
           Replacement{"\u200B", ""},   // zero-width space
           Replacement{"\u00A0", " "},  // no-break spaces
           Replacement{"\u202F", " "},
           Replacement{"\u2019", "'"},  // Swiss separator of thousands
           Replacement{"\x1A", ""},     // DOS end of file
           Replacement{"\r\n", "\n"},
           Replacement{"\r", "\n"},
       }) {
    text = replace_all(std::move(text), from, to);
  }
  return text;
}

std::vector<CsvRow> parse_csv(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty(); ++line) {
    CsvRow row{.line = line, .cells = {}};
    for (bool more = true; more;) {
      row.cells.push_back(take_cell(text, delimiter, line));
      more = text.starts_with(delimiter);
      if (!text.empty()) text.remove_prefix(1);
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::string whole_number_digits(std::string_view cell) {
  // A leading apostrophe marks a number that is kept as text.
  const bool has_prefix = cell.starts_with('\'') || cell.starts_with('+');
  const std::string number = lower_case(cell.substr(has_prefix ? 1 : 0));
  const std::optional<std::string> grouped = without_grouping(number);
  const std::optional<std::string> decimal = without_zero_fraction(number);
  if (grouped && decimal) {
    throw InputError(
        fmt::format("'{}' may mean {} or {}: write it in plain digits", cell, *decimal, *grouped));
  }
  for (const std::optional<std::string>& digits : {grouped, decimal, without_exponent(number)}) {
    if (digits) return *digits;
  }
  throw InputError(fmt::format("'{}' is not a positive whole number with all its digits", cell));
}

}  // namespace stepgemm
