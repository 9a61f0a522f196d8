// Which rows of a sheet are shapes, and whether each cell is under its column.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/files/spreadsheet.h"
#include "common/text.h"

namespace stepgemm {
namespace {

enum Column : uint8_t { kM, kN, kK, kGroups, kAlignment };
constexpr std::array<std::string_view, 5> kColumnNames = {"m", "n", "k", "groups", "alignment"};
constexpr std::array kSizes = {kM, kN, kK};

bool is_number(std::string_view cell) { return !whole_numbers(cell).empty(); }

// The numbers that neighbours make if what parts them is a separator of thousands: 4 and 096.
std::vector<int64_t> joined_thousands(const auto& words) {
  std::vector<int64_t> numbers;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (!is_number(fmt::format("{}_{}", words[i], words[i + 1]))) continue;
    numbers.push_back(
        parse_number<int64_t>(fmt::format("{}{}", words[i], words[i + 1])).value_or(0));
  }
  return numbers;
}

struct Header {
  const CsvRow* row;
  // A column that the file lacks stands past the end of every row.
  std::array<size_t, kColumnNames.size()> columns = {};

  [[nodiscard]] std::string cell(const CsvRow& of, Column column) const {
    return columns[column] < of.cells.size() ? of.cells[columns[column]] : "";
  }
  [[nodiscard]] bool has_sizes(const CsvRow& of) const {
    return std::ranges::all_of(kSizes, [&](Column size) { return is_number(cell(of, size)); });
  }
};

std::optional<Header> as_header(const CsvRow& row) {
  std::vector<std::string> names;
  for (const std::string& cell : row.cells) {
    names.push_back(lower_case(trim(replace_all(cell, "#", ""))));
  }
  Header header = {&row};
  for (size_t column = 0; column < kColumnNames.size(); ++column) {
    const auto found = std::ranges::find(names, kColumnNames[column]);
    if (found == names.end() && column < kSizes.size()) return std::nullopt;
    header.columns[column] = found == names.end() ? SIZE_MAX : found - names.begin();
  }
  for (const std::string_view name : kColumnNames) {
    if (std::ranges::count(names, name) > 1) {
      throw InputError(fmt::format("line {}: there are two columns named {}", row.line, name));
    }
  }
  return header;
}

// A delimiter inside a cell, as in 4,096, moves the later cells to the right, and a number then
// follows the last size. Between spaces, an empty label moves a number to the left, into its place.
void require_in_columns(const CsvRow& row, const Header& header, char delimiter) {
  const size_t through_sizes = std::ranges::max(std::span(header.columns).first(kSizes.size())) + 1;
  const auto earlier = std::span(row.cells).first(std::min(through_sizes, row.cells.size()));
  const auto later = std::span(row.cells).subspan(earlier.size());
  const size_t names = header.row->cells.size();
  const bool may_be_right = std::ranges::any_of(later, is_number);
  const bool may_be_left =
      delimiter == ' ' && std::ranges::count_if(earlier, is_number) > std::ssize(kSizes);
  if ((may_be_right && row.cells.size() > names) || (may_be_left && row.cells.size() < names)) {
    throw InputError(
        fmt::format("it has {} cells, and the header has {}", row.cells.size(), names));
  }
  if (!may_be_right || (delimiter != ',' && delimiter != ' ')) return;
  const bool has_spare_cell = delimiter == ',' && row.width > header.row->width;
  for (size_t i = 0; i < through_sizes; ++i) {
    const auto pair = std::span(row.cells).subspan(i, 2);
    if (joined_thousands(pair).empty() || !(has_spare_cell || pair[1].starts_with('0'))) continue;
    throw InputError(
        fmt::format("'{}{}{}' may be one number or two cells: write it in plain digits", pair[0],
                    delimiter, pair[1]));
  }
}

// Commas and spaces part groups, but a sheet also puts them into a number. 1,280 is in doubt
// wherever a group could be so large, and other forms if the row's `sizes` show the same mark.
void require_plain_groups(const std::string& groups, const std::string& sizes, int64_t most) {
  for (const auto& [mark, other] : {std::pair{',', ' '}, std::pair{' ', ','}}) {
    const bool is_in_sizes = sizes.find(mark) != std::string::npos;
    for (const std::string_view part : split(groups, other)) {
      std::vector<std::string_view> words = split(part, mark);
      std::erase(words, "");
      if (!is_in_sizes && (mark == ' ' || words.size() != 2)) continue;
      const bool has_decimal_comma =
          is_in_sizes && mark == ',' && part.ends_with(",0") && is_number(part);
      const auto fits = [&](int64_t number) { return number <= most; };
      if (!has_decimal_comma && std::ranges::none_of(joined_thousands(words), fits)) continue;
      throw InputError(fmt::format(
          "the groups '{}' are ambiguous: write the row's numbers in plain digits, with spaces "
          "between the groups",
          groups));
    }
  }
}

Shape row_shape(const CsvRow& row, const Header& header) {
  std::string sizes;
  std::vector<std::string> digits;
  for (const Column size : kSizes) {
    const std::string cell = header.cell(row, size);
    if (cell.empty()) throw InputError(fmt::format("it has no value for {}", kColumnNames[size]));
    sizes += cell;
    digits.push_back(whole_number_digits(cell));
  }
  const Shape shape = shape_from_digits(digits[kM], digits[kN], digits[kK]);
  require_plain_groups(header.cell(row, kGroups), sizes, std::max(shape.m, shape.k));
  const auto plain = [&](Column column) {
    const std::string cell = header.cell(row, column);
    const bool is_list = column == kGroups && cell.find_first_of(", ") != std::string::npos;
    return !is_list && is_number(cell) ? whole_number_digits(cell) : cell;
  };
  return GroupOptions{plain(kGroups), plain(kAlignment)}.apply(shape);
}

// A # also begins a label such as #1, and a failed formula such as #REF!.
bool is_comment(const CsvRow& row, const Header& header) {
  const std::string& first = row.cells.front();
  if (!first.starts_with('#')) return false;
  const bool has_values = std::ranges::any_of(kSizes, [&](Column size) {
    const std::string cell = header.cell(row, size);
    return header.columns[size] != 0 && (is_number(cell) || cell.starts_with('#'));
  });
  if (!has_values) return true;
  const bool has_label = std::ranges::count(header.columns, 0) == 0;
  const std::string rest(trim(replace_all(first, "#", "")));
  if (is_number(rest)) return !has_label;
  return first == "#" || first.find("# ") != std::string::npos;
}

// The sums of valid shapes are a valid shape, so such a row needs its label too.
bool is_total(const CsvRow& row, const Header& header, std::span<const Shape> above) {
  const auto is_label = [](const std::string& cell) {
    const std::string label = lower_case(replace_all(cell, ":", ""));
    return label == "total" || label == "totals" || label == "subtotal" || label == "grand total";
  };
  if (std::ranges::none_of(row.cells, is_label)) return false;
  if (!header.has_sizes(row)) return true;
  const auto shows = [&](Column size, int64_t sum) {
    return whole_numbers(header.cell(row, size)).contains(std::to_string(sum));
  };
  Shape sum;
  for (auto shape = above.rbegin(); shape != above.rend(); ++shape) {
    sum = {sum.m + shape->m, sum.n + shape->n, sum.k + shape->k};
    if (shows(kM, sum.m) && shows(kN, sum.n) && shows(kK, sum.k)) return true;
  }
  throw InputError("it is labelled as a total, but is no sum of rows above: rename or delete it");
}

// Two stray quotes make one cell of all the lines between them.
void require_one_row(const CsvRow& row, const Header& header, char delimiter) {
  if (!row.is_closed) throw InputError("a quote is never closed");
  if (trim(row.text).find('\n') == std::string_view::npos) return;
  const std::string unquoted = replace_all(std::string(row.text), "\"", "");
  const auto has_sizes = [&](const CsvRow& line) { return header.has_sizes(line); };
  if (std::ranges::count_if(parse_csv(unquoted, delimiter), has_sizes) > (has_sizes(row) ? 1 : 0)) {
    throw InputError("a quote opens a cell that swallows the shape on another line");
  }
}

// Empty if no row is a header. What stands above the header is a title.
std::optional<Header> first_header(std::span<const CsvRow> rows) {
  for (const CsvRow& row : rows) {
    if (const std::optional<Header> header = as_header(row)) return header;
  }
  return std::nullopt;
}

std::vector<Shape> table_shapes(std::span<const CsvRow> rows, char delimiter) {
  Header header = *first_header(rows);
  std::vector<Shape> shapes;
  for (const CsvRow& row : rows) {
    const std::optional<Header> next = header.has_sizes(row) ? std::nullopt : as_header(row);
    try {
      require_one_row(row, header, delimiter);
      if (next) {
        if (row.text.starts_with('#') && !header.row->text.starts_with('#') &&
            next->columns != header.columns) {
          throw InputError("it may be a comment or a new header: delete it, or its #");
        }
        header = *next;
      } else if (is_comment(row, header)) {
        if (!header.has_sizes(row)) continue;
        fmt::print(stderr, "note: line {} of the shapes is left out, as a comment\n", row.line);
      } else if (&row < header.row) {
        if (header.has_sizes(row)) throw InputError("it holds a shape, but is above the header");
      } else if (!is_total(row, header, shapes)) {
        require_in_columns(row, header, delimiter);
        shapes.push_back(row_shape(row, header));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", row.line, error.what()));
    }
  }
  if (shapes.empty()) throw InputError("there is no shape below the header");
  return shapes;
}

// The delimiter is the one that finds the earliest header. A title may name m, n and k between
// spaces, so those count only if no other finds any.
std::vector<Shape> parse_shapes(std::string_view text) {
  std::optional<std::pair<int, char>> earliest;
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    if (earliest && delimiter == ' ') break;
    const std::vector<CsvRow> rows = parse_csv(text, delimiter);
    const std::optional<Header> header = first_header(rows);
    if (!header || (earliest && earliest->first <= header->row->line)) continue;
    earliest = {header->row->line, delimiter};
  }
  if (!earliest) throw InputError("no line names the columns m, n and k");
  return table_shapes(parse_csv(text, earliest->second), earliest->second);
}

}  // namespace

std::vector<Shape> read_shapes(const std::filesystem::path& file) {
  const std::string text = read_spreadsheet_text(file);
  try {
    return parse_shapes(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace stepgemm
