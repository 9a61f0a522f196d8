#include "common/files/mapped_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "common/errors.h"

namespace stepgemm {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path, int error) {
  throw InputError(
      fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(error)));
}

}  // namespace

void require_readable(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) fail(path, errno);
  if (std::filesystem::is_directory(path)) fail(path, EISDIR);
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  require_readable(path);
  if (!std::filesystem::is_regular_file(path)) {
    throw InputError(fmt::format("cannot read {}: it is not a regular file", path.string()));
  }
  size_ = std::filesystem::file_size(path);
  if (size_ == 0) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail(path, errno);
  void* const address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (address == MAP_FAILED) fail(path, error);
  data_.reset(static_cast<char*>(address), [size = size_](char* data) { munmap(data, size); });
}

}  // namespace stepgemm
