#include "common/files/output_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "common/errors.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), cause));
}

std::error_code last_error() { return {errno, std::generic_category()}; }

// Renaming onto a link would replace the link, and not the file that it names.
fs::path link_target(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

std::error_code write_parts(const fs::path& path, const std::vector<std::string_view>& parts) {
  std::FILE* const file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return last_error();
  std::error_code error;
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file) != part.size()) error = last_error();
  }
  if (std::fclose(file) != 0) error = last_error();
  return error;
}

}  // namespace

void require_writable(const fs::path& path, std::span<const fs::path> inputs) {
  if (fs::is_directory(path) || !path.has_filename()) fail(path, "it names a folder");
  for (const fs::path& input : inputs) {
    if (std::error_code missing; fs::equivalent(path, input, missing)) {
      fail(path, "it is also an input, which would be lost");
    }
  }
  if (fs::exists(path) && access(path.c_str(), W_OK) != 0) fail(path, last_error().message());
  if (fs::is_other(path)) return;
  const fs::path folder = link_target(path).parent_path();
  if (!fs::is_directory(folder)) fail(path, fmt::format("there is no folder {}", folder.string()));
  if (access(folder.c_str(), W_OK | X_OK) != 0) fail(path, last_error().message());
}

void write_atomically(const fs::path& path, const std::vector<std::string_view>& parts) {
  // A pipe or a device, such as /dev/null, must not be replaced.
  if (fs::is_other(path)) {
    if (const std::error_code error = write_parts(path, parts)) fail(path, error.message());
    return;
  }
  const fs::path target = link_target(path);
  const fs::path draft = target.parent_path() / fmt::format(".stepgemm-{}.part", getpid());
  std::error_code error = write_parts(draft, parts);
  if (!error) fs::rename(draft, target, error);
  if (error) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    fail(path, error.message());
  }
}

}  // namespace stepgemm
