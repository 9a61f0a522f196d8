// Output files that are either written whole or left as they were.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace stepgemm {

// Throws InputError if `path` could not be written, or is one of `inputs`. Touches nothing.
void require_writable(const std::filesystem::path& path,
                      std::span<const std::filesystem::path> inputs = {});

// Writes `parts` to a file beside `path`, and then renames it. Throws InputError.
void write_atomically(const std::filesystem::path& path,
                      const std::vector<std::string_view>& parts);

}  // namespace stepgemm
