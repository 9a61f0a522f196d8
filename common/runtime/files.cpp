#include "common/runtime/files.h"

#include <fstream>
#include <system_error>

namespace stepgemm {

std::optional<std::string> try_read_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) return std::nullopt;
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), static_cast<std::streamsize>(size))) return std::nullopt;
  return bytes;
}

bool try_write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!file) return false;
  file << bytes;
  file.close();
  std::error_code error;
  if (!file) std::filesystem::remove(path, error);
  return file.good();
}

}  // namespace stepgemm
