#include "common/files/spreadsheet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <boost/spirit/home/x3.hpp>
#include <cstring>
#include <fstream>
#include <optional>
#include <span>
#include <utility>

#include "common/errors.h"
#include "common/files/mapped_file.h"
#include "common/text.h"

namespace stepgemm {
namespace {

constexpr size_t kGroupDigits = 3;
constexpr size_t kMaxMebibytes = 1;
constexpr size_t kMaxBytes = kMaxMebibytes << 20;

// UTF-16 begins with its byte-order mark, or with a zero byte in its first letter. In anything else
// the digits and delimiters are ASCII, so it can stay as it is.
std::string decoded(const std::string& bytes) {
  const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  if (!big_endian && !bytes.starts_with("\xFF\xFE") && bytes.find('\0') != 1) return bytes;
  std::u16string units(bytes.size() / sizeof(char16_t), 0);
  std::memcpy(units.data(), bytes.data(), std::span(units).size_bytes());
  if (big_endian) swab(bytes.data(), units.data(), std::ssize(bytes));
  return boost::locale::conv::utf_to_utf<char>(units);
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
  text = decoded(text);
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
  using namespace boost::spirit::x3;
  std::vector<CsvRow> rows;
  CsvRow row;
  const auto begin = [&](auto& /*context*/) { row.cells.emplace_back(); };
  const auto append = [&](auto& context) {
    row.cells.back().append(_attr(context).begin(), _attr(context).end());
  };
  // RFC 4180, and Excel's ="text". A quote inside a plain cell is an ordinary character.
  const auto opening = -lit('=') >> '"';
  const auto quoted = opening >> raw[*(~char_('"') | "\"\"")][append] >> '"';
  const auto plain = raw[*(char_ - delimiter - '\n')][append];
  const auto cell = (*lit(' '))[begin] >> (quoted | !opening) >> plain;

  int line = 1;
  for (const char* at = text.begin(); at != text.end() && row.is_closed;) {
    const char* const first = at;
    row = {.line = line};
    row.is_closed = parse(at, text.end(), cell % delimiter >> ('\n' | eoi));
    row.text = {first, at};
    row.width = row.cells.size();
    line += static_cast<int>(std::ranges::count(row.text, '\n'));
    for (std::string& one : row.cells) one = trim(one);
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty() || !row.is_closed) rows.push_back(row);
  }
  return rows;
}

std::set<std::string> whole_numbers(std::string_view cell) {
  // A leading apostrophe marks a number that is kept as text.
  const bool has_prefix = cell.starts_with('\'') || cell.starts_with('+');
  const std::string number = lower_case(cell.substr(has_prefix ? 1 : 0));
  std::set<std::string> readings;
  for (const auto read : {without_grouping, without_zero_fraction, without_exponent}) {
    if (const std::optional<std::string> digits = read(number)) readings.insert(*digits);
  }
  return readings;
}

std::string whole_number_digits(std::string_view cell) {
  const std::set<std::string> readings = whole_numbers(cell);
  if (readings.size() == 1) return *readings.begin();
  if (!readings.empty()) {
    throw InputError(fmt::format("'{}' may mean {}: write it in plain digits", cell,
                                 fmt::join(readings, " or ")));
  }
  throw InputError(fmt::format("'{}' is not a positive whole number with all its digits", cell));
}

}  // namespace stepgemm
