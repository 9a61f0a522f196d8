// Listings as text for a reader.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sass_tools/listing.h"

namespace sass {

// Registers, spills and counts of instructions, with a column for each listing.
std::string summary(std::span<const Listing> listings);

// The lines of `source` that the instructions came from. `origin` says which source it is.
std::string source_lines(std::span<const Line> lines, int Line::* origin,
                         std::span<const std::string_view> source);

// The instructions, each with its control bits and the lines that it came from.
std::string annotate(std::span<const Line> lines);

// Where only yield and reuse bits differ, both versions of each such instruction. Otherwise the
// mnemonics of which the two have different numbers.
std::string compare(std::span<const Line> first, std::span<const Line> second);

}  // namespace sass
