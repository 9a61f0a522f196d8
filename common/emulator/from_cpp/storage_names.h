// Names the bytes of shared memory as the kernel does, from the compiler's debug information.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace emulator {

// The path to a byte of the struct that `library` gives to ptx::shared_storage, such as
// ".full[2]". Empty for padding, and if readelf cannot tell.
std::optional<std::string> member_at(const std::filesystem::path& library, uint32_t offset);

}  // namespace emulator
