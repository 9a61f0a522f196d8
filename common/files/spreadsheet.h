// CSV text in the many forms in which spreadsheets save it.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace stepgemm {

// The file as UTF-8 with \n line ends and plain spaces, and without a byte-order mark.
// Reads UTF-16 too. Throws InputError.
std::string read_spreadsheet_text(const std::filesystem::path& file);

struct CsvRow {
  int line = 0;
  std::string_view text = {};  // as the file has it
  // Unquoted and trimmed. Empty cells at the end of the row are left out, but count in `width`.
  std::vector<std::string> cells = {};
  size_t width = 0;
  bool is_closed = true;  // false if a quote in it never is, which makes it the last row
};

// The rows that hold anything. With a space as the delimiter, several in a row count as one.
std::vector<CsvRow> parse_csv(std::string_view text, char delimiter);

// The digits of a whole number that a cell shows as 4096, 4096.0, 4096,00, 4,096, 4.096, 4 096 or
// 4.096E+03. There are two readings of 1.000, and none of 4.10E+03, which may have been rounded.
std::set<std::string> whole_numbers(std::string_view cell);

// Throws InputError unless there is exactly one.
std::string whole_number_digits(std::string_view cell);

}  // namespace stepgemm
