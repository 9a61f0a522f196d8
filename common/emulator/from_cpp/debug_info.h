// What the compiler's debug information says of a kernel: its lines, and its names for shared
// memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace emulator {

struct FileLine {
  std::string file;
  int number = 0;
};

// The line of the instruction at `offset` in `library`, and then those of the calls that it was
// inlined through, from the inside out.
std::vector<FileLine> lines_at(const std::filesystem::path& library, uint64_t offset);

// The path to a byte of the struct that `library` gives to ptx::shared_storage, such as
// ".full[2]". Empty for padding.
std::optional<std::string> member_at(const std::filesystem::path& library, uint32_t offset);

}  // namespace emulator
