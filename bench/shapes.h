// Shapes as people write them: on the command line and in CSV files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// "MxNxK"
std::string to_string(const Shape& shape);

// Throws InputError that names the rule which `shape` breaks.
void validate_shape(const Shape& shape);

// Reads and validates "MxNxK".
Shape parse_shape(std::string_view text);

// Reads and validates the columns m, n and k of a CSV file, as a spreadsheet may have saved it.
std::vector<Shape> read_shapes(const std::filesystem::path& file);

// The shapes of bench/shapes/NAME.csv: "large", "medium" or "decode".
std::vector<Shape> read_suite(std::string_view name);

}  // namespace stepgemm
