// An entry is the file v1-USER/HASH-OF-KEY/HASH-OF-CONTENT.EXTENSION. It appears by one atomic
// rename, so that processes need no lock, and its name tells whether it is still intact.
#include "common/runtime/cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <system_error>

#include "common/errors.h"
#include "common/runtime/files.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

constexpr int kLayoutVersion = 1;

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes));
}

std::optional<fs::path> folder_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return fs::absolute(value);
}

// A new folder that only this user may enter, removed with all that it then holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent) {
    std::string pattern = parent / "stepgemm-XXXXXX";
    if (mkdtemp(pattern.data()) != nullptr) path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code error;
    // A forked child leaves its parent's folder alone.
    if (exists() && getpid() == owner_) fs::remove_all(path_, error);
  }

  [[nodiscard]] bool exists() const { return !path_.empty(); }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  pid_t owner_ = getpid();
};

// The program runs what it finds in the cache, so nobody else may be able to write there.
std::optional<fs::path> private_store() {
  fs::path store = cache_folder() / fmt::format("v{}-{}", kLayoutVersion, geteuid());
  std::error_code error;
  fs::create_directories(store.parent_path(), error);
  mkdir(store.c_str(), S_IRWXU);
  struct stat status = {};
  if (lstat(store.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  return store;
}

// Stands in for a cache that cannot be used, until the program ends.
const fs::path& temporary_store() {
  static const TemporaryFolder store(folder_variable("TMPDIR").value_or("/tmp"));
  return store.path();
}

std::string entry_name(std::string_view content, std::string_view extension) {
  return fmt::format("{}{}{}", digest(content), extension.starts_with('.') ? "" : ".", extension);
}

std::optional<fs::path> find_intact(const fs::path& folder, std::string_view extension) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const auto content = try_read_file(entry->path());
    if (content && entry->path().filename() == entry_name(*content, extension))
      return entry->path();
  }
  return std::nullopt;
}

// Empty if the store cannot take the file.
std::optional<fs::path> find_or_build(const fs::path& store, std::string_view key,
                                      std::string_view extension,
                                      const std::function<void(const fs::path&)>& build) {
  const fs::path folder = store / digest(key);
  if (auto found = find_intact(folder, extension)) return found;

  const TemporaryFolder workshop(store);
  if (!workshop.exists()) return std::nullopt;
  const fs::path built = workshop.path() / entry_name("", extension);
  build(built);
  const auto content = try_read_file(built);
  if (!content) return std::nullopt;

  fs::path entry = folder / entry_name(*content, extension);
  std::error_code error;
  fs::create_directory(folder, error);
  fs::rename(built, entry, error);
  if (error) return std::nullopt;
  return entry;
}

}  // namespace

fs::path cache_folder() {
  if (const auto own = folder_variable("STEPGEMM_CACHE")) return *own;
  if (const auto caches = folder_variable("XDG_CACHE_HOME")) return *caches / "stepgemm";
  if (const auto home = folder_variable("HOME")) return *home / ".cache" / "stepgemm";
  return temporary_store();
}

fs::path cached_file(std::string_view key, std::string_view extension,
                     const std::function<void(const fs::path&)>& build) {
  if (const auto store = private_store()) {
    if (const auto file = find_or_build(*store, key, extension, build)) return *file;
  }
  if (const fs::path& store = temporary_store(); !store.empty()) {
    if (const auto file = find_or_build(store, key, extension, build)) return *file;
  }
  throw InputError(fmt::format(
      "cannot write a compiled kernel to {} or to a temporary folder: set STEPGEMM_CACHE to a "
      "folder that you may write to",
      cache_folder().string()));
}

}  // namespace stepgemm
