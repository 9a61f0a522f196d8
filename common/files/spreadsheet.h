// CSV text in the many forms in which spreadsheets save it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace stepgemm {

// The file as UTF-8 with \n line ends and plain spaces, and without a byte-order mark.
// Reads UTF-16 too. Throws InputError.
std::string read_spreadsheet_text(const std::filesystem::path& file);

struct CsvRow {
  int line = 0;
  // Unquoted and trimmed. Empty cells at the end of the row are left out.
  std::vector<std::string> cells;
};

// The rows that hold anything. With a space as the delimiter, several in a row count as one.
// Throws InputError if a quote is never closed.
std::vector<CsvRow> parse_csv(std::string_view text, char delimiter);

// The digits of a whole number that a cell shows as 4096, 4096.0, 4096,00, 4,096, 4.096, 4 096 or
// 4.096E+03. Throws InputError for anything else, and where a guess would be needed: 1.000 may be
// 1 or 1000, and 4.10E+03 may have been rounded.
std::string whole_number_digits(std::string_view cell);

}  // namespace stepgemm
