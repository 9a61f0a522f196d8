// Shapes as people write them: on the command line and in CSV files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// "MxNxK". With groups "MxNxK:3,0,5", and with an alignment other than the default
// "MxNxK:3,0,5@64". A layer of experts is "MxNxK:8of128", or "MxNxK:8of128-skewed".
std::string to_string(const Shape& shape);

// For tables and messages: "MxNxK", or "MxNxK, 3 groups".
std::string brief(const Shape& shape);

// Throws InputError that names the rule which `shape` breaks.
void validate_shape(const Shape& shape);

// Validates it too.
Shape shape_from_digits(std::string_view m, std::string_view n, std::string_view k);

// Reads and validates what to_string writes.
Shape parse_shape(std::string_view text);

// The options --groups, --alignment and --layout. An empty text is an option that was not given.
struct GroupOptions {
  std::string rows;
  std::string alignment;
  std::string layout = {};

  // Throws InputError if `shape` cannot have them.
  [[nodiscard]] Shape apply(Shape shape) const;
};

// Reads and validates the columns m, n and k of a CSV file, as a spreadsheet may have saved it,
// and the columns groups and alignment if it has them. A row that may be read in two ways is an
// InputError.
std::vector<Shape> read_shapes(const std::filesystem::path& file);

}  // namespace stepgemm
