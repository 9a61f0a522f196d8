// Whole files as strings.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace stepgemm {

// Empty if `path` is no regular file, or cannot be read.
std::optional<std::string> try_read_file(const std::filesystem::path& path);

}  // namespace stepgemm
