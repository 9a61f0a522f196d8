#include "common/files/shapes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <span>

#include "common/errors.h"
#include "common/files/spreadsheet.h"
#include "common/numerics/layout_rules.h"
#include "common/text.h"

namespace stepgemm {
namespace {

constexpr size_t kExtents = 3;
constexpr std::array<std::string_view, 5> kColumnNames = {"m", "n", "k", "groups", "alignment"};
// A column that the file lacks stands past the end of every row.
constexpr size_t kNoColumn = std::numeric_limits<size_t>::max();
using Columns = std::array<size_t, kColumnNames.size()>;

Shape shape_from_digits(std::string_view m, std::string_view n, std::string_view k) {
  const auto size = [](std::string_view digits) {
    return parse_number<int64_t>(digits).value_or(std::numeric_limits<int64_t>::max());
  };
  const Shape shape{.m = size(m), .n = size(n), .k = size(k)};
  if (const auto rule = broken_shape_rule(shape)) {
    throw InputError(fmt::format("bad shape {}x{}x{}: {}", m, n, k, *rule));
  }
  return shape;
}

// Commas or spaces separate the groups.
std::vector<int32_t> parse_groups(std::string_view text) {
  std::vector<int32_t> groups;
  for (const std::string_view between_commas : split(text, ',')) {
    const std::string_view words = trim(between_commas);
    for (const std::string_view word : split(words, ' ')) {
      if (word.empty() && !words.empty()) continue;
      const std::optional<int32_t> rows = parse_number<int32_t>(word);
      if (!rows) {
        throw InputError(fmt::format(
            "bad groups: group {} has '{}', but needs a whole number from 0 to M, or along K to K",
            groups.size(), word));
      }
      groups.push_back(*rows);
    }
  }
  return groups;
}

// Where the columns stand, if `row` is a header.
std::optional<Columns> header_columns(const CsvRow& row) {
  std::vector<std::string> names;
  for (const std::string& cell : row.cells) {
    names.push_back(lower_case(trim(replace_all(cell, "#", ""))));
  }
  Columns columns = {};
  for (size_t index = 0; index < columns.size(); ++index) {
    columns[index] = std::ranges::find(names, kColumnNames[index]) - names.begin();
    if (columns[index] != names.size()) continue;
    if (index < kExtents) return std::nullopt;
    columns[index] = kNoColumn;
  }
  for (const std::string_view name : kColumnNames) {
    if (std::ranges::count(names, name) > 1) {
      throw InputError(fmt::format("line {}: there are two columns named {}", row.line, name));
    }
  }
  return columns;
}

Shape row_shape(const CsvRow& row, const Columns& columns, size_t header_cells) {
  // More numbers than the header has names: perhaps 4,096 without quotes, which shifts the columns.
  if (row.cells.size() > header_cells && is_digits(row.cells[header_cells])) {
    throw InputError(
        fmt::format("it has {} cells, and the header has {}", row.cells.size(), header_cells));
  }
  const auto digits = [&](size_t index) {
    if (columns[index] >= row.cells.size() || row.cells[columns[index]].empty()) {
      throw InputError(fmt::format("it has no value for {}", kColumnNames[index]));
    }
    return whole_number_digits(row.cells[columns[index]]);
  };
  const std::array sizes = {digits(0), digits(1), digits(2)};
  const auto optional = [&](size_t index) {
    return columns[index] < row.cells.size() ? row.cells[columns[index]] : "";
  };
  return GroupOptions{optional(kExtents), optional(kExtents + 1)}.apply(
      shape_from_digits(sizes[0], sizes[1], sizes[2]));
}

// A failed formula, such as #REF! or #N/A, starts as a comment does.
bool is_comment(const CsvRow& row) {
  const std::string& cell = row.cells.front();
  const bool is_error = cell.find(' ') == std::string::npos &&
                        (cell.ends_with('!') || cell.ends_with('?') || cell == "#N/A");
  return cell.starts_with('#') && !is_error;
}

// The sums of valid shapes are a valid shape, so only its label gives such a row away.
bool is_total(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    const std::string label = lower_case(replace_all(cell, ":", ""));
    return label == "total" || label == "totals" || label == "subtotal" || label == "grand total";
  });
}

// Empty if no row is a header. What stands above the header is a title, and is skipped.
std::optional<std::vector<Shape>> table_shapes(std::span<const CsvRow> rows) {
  std::optional<Columns> columns;
  size_t header_cells = 0;
  std::vector<Shape> shapes;
  for (const CsvRow& row : rows) {
    if (const std::optional<Columns> header = header_columns(row)) {
      columns = header;
      header_cells = row.cells.size();
    } else if (columns && !is_comment(row) && !is_total(row)) {
      try {
        shapes.push_back(row_shape(row, *columns, header_cells));
      } catch (const InputError& error) {
        throw InputError(fmt::format("line {}: {}", row.line, error.what()));
      }
    }
  }
  return columns ? std::optional(shapes) : std::nullopt;
}

// The delimiter is the one that turns some line into a header.
std::vector<Shape> parse_shapes(std::string_view text) {
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    if (const auto shapes = table_shapes(parse_csv(text, delimiter))) {
      if (shapes->empty()) throw InputError("there is no shape below the header");
      return *shapes;
    }
  }
  throw InputError("no line names the columns m, n and k");
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text = fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
  if (!shape.groups.empty()) text += fmt::format(":{}", fmt::join(shape.groups, ","));
  if (shape.alignment != kDefaultAlignment) text += fmt::format("@{}", shape.alignment);
  return text;
}

std::string brief(const Shape& shape) {
  const std::string extents = to_string({shape.m, shape.n, shape.k});
  const size_t groups = shape.groups.size();
  return groups == 0 ? extents
                     : fmt::format("{}, {} group{}", extents, groups, groups > 1 ? "s" : "");
}

Shape GroupOptions::apply(Shape shape) const {
  if (!rows.empty()) {
    if (!shape.groups.empty()) throw InputError(brief(shape) + " has its groups already");
    shape.groups = parse_groups(rows);
  }
  if (!alignment.empty()) {
    if (shape.groups.empty()) throw InputError("an alignment needs groups to align");
    shape.alignment = parse_number<int32_t>(alignment).value_or(0);
    require_alignment(shape.alignment, alignment);
  }
  if (!layout.empty()) {
    if (shape.groups.empty()) throw InputError("a layout needs groups to lay out");
    shape.layout = layout == layout_name(Layout::kMasked) ? Layout::kMasked : Layout::kContiguous;
    if (layout != layout_name(shape.layout)) {
      throw InputError(fmt::format("bad layout '{}': it must be contiguous or masked", layout));
    }
  }
  return shape;
}

void validate_shape(const Shape& shape) {
  if (const auto rule = broken_shape_rule(shape)) {
    throw InputError(fmt::format("bad shape {}: {}", to_string(shape), *rule));
  }
}

Shape parse_shape(std::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  const std::vector<std::string_view> grouping =
      split(text.substr(std::min(colon + 1, text.size())), '@');
  if (colon != text.size() && (grouping.size() > 2 || std::ranges::count(grouping, "") > 0)) {
    throw InputError(
        fmt::format("bad shape '{}': write groups as MxNxK:3,0,5 or MxNxK:3,0,5@64", text));
  }
  const GroupOptions groups = {std::string(grouping.front()),
                               std::string(grouping.size() > 1 ? grouping.back() : "")};

  const std::string plain = replace_all(lower_case(text.substr(0, colon)), "\u00D7", "x");
  std::vector<std::string_view> sizes = split(plain, 'x');
  std::ranges::transform(sizes, sizes.begin(), trim);
  if (sizes.size() != kExtents || !std::ranges::all_of(sizes, is_digits)) {
    throw InputError(fmt::format(
        "bad shape '{}': write MxNxK with three positive whole numbers, such as 256x512x1024",
        text));
  }
  return groups.apply(shape_from_digits(sizes[0], sizes[1], sizes[2]));
}

std::vector<Shape> read_shapes(const std::filesystem::path& file) {
  const std::string text = read_spreadsheet_text(file);
  try {
    return parse_shapes(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace stepgemm
