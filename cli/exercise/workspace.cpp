#include "cli/exercise/workspace.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "common/errors.h"
#include "common/files/json_field.h"
#include "common/files/output_file.h"
#include "common/runtime/digest.h"
#include "common/runtime/files.h"

namespace stepgemm::exercise {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, started, hints, solution_shown, solved)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using AllProgress = std::map<std::string, Progress>;

constexpr std::string_view kDefaultFolder = "exercises";
constexpr std::string_view kProgressFile = "progress.json";
constexpr std::string_view kFormat = "stepgemm-progress";
constexpr int kFormatVersion = 1;

// Unlike fs::exists, this counts a link that leads nowhere.
bool is_taken(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

// A learner may well stand in the default folder, or in an exercise's.
fs::path default_folder() {
  for (const char* above : {".", ".."}) {
    if (fs::weakly_canonical(above).filename() == kDefaultFolder &&
        is_taken(above / fs::path(kProgressFile))) {
      return above;
    }
  }
  return kDefaultFolder;
}

struct Saved {
  AllProgress progress = {};
  std::string damage = {};  // why the file, if it is there, holds no progress
};

Saved read_progress(const fs::path& file) {
  Saved saved;
  if (!is_taken(file)) return saved;
  try {
    const JsonField document = JsonField::parse(try_read_file(file).value_or(""));
    if (document["format"].text() != kFormat) document["format"].refuse(kFormat);
    if (document["format_version"].whole<int>() <= kFormatVersion) {
      for (const std::string& name : document["exercises"].names()) {
        const JsonField one = document["exercises"][name];
        saved.progress[name] = {one["started"].whole<int>(), one["hints"].whole<int>(),
                                one["solution_shown"].flag(), one["solved"].text()};
      }
      return saved;
    }
  } catch (const InputError& error) {
    return {.damage = error.what()};
  }
  throw InputError(
      fmt::format("{} is from a later stepgemm: use that one, or another --dir", file.string()));
}

// What stands in the place of the progress may be a learner's own file, or a link to one.
void set_aside(const fs::path& file) {
  for (int number = 1;; ++number) {
    const fs::path spare = fmt::format("{}.{}.bak", file.string(), number);
    if (is_taken(spare)) continue;
    fs::rename(file, spare);
    fmt::print(stderr, "note: {} is kept as {}.\n", file.string(), spare.filename().string());
    return;
  }
}

[[noreturn]] void refuse(const fs::path& path, std::error_code error) {
  throw InputError(fmt::format("cannot create {}: {}. Name a folder of your own with --dir",
                               path.string(), error.message()));
}

// False if the name is taken, even by a link. The test and the creation are one system call.
bool create_new(const fs::path& path, std::string_view text) {
  std::FILE* const file = std::fopen(path.c_str(), "wbx");
  if (file == nullptr) {
    if (errno == EEXIST) return false;
    refuse(path, {errno, std::generic_category()});
  }
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) == 0 && written) return true;
  const std::error_code error(errno, std::generic_category());
  fs::remove(path);  // or the next start would take half a file for the learner's work
  refuse(path, error);
}

// False if it was there.
bool make_folder(const fs::path& folder) {
  std::error_code error;
  const bool is_new = fs::create_directories(folder, error);
  if (error) refuse(folder, error);
  return is_new;
}

}  // namespace

Workspace::Workspace(const fs::path& folder)
    : folder_(folder.empty() ? default_folder() : folder), is_default_(folder.empty()) {
  if (is_taken(folder_) && !fs::is_directory(folder_)) {
    throw InputError(fmt::format("{} is not a folder: name one with --dir", folder_.string()));
  }
  const Saved saved = read_progress(folder_ / kProgressFile);
  if (!saved.damage.empty()) {
    fmt::print(stderr,
               "note: cannot read the progress in {}: {}. Your files are unharmed, and a check "
               "marks an exercise as solved again.\n",
               (folder_ / kProgressFile).string(), saved.damage);
  }
  progress_ = saved.progress;
}

fs::path Workspace::folder_of(const Exercise& exercise) const { return folder_ / exercise.name; }

Progress Workspace::progress(const Exercise& exercise) const {
  const auto found = progress_.find(exercise.name);
  return found == progress_.end() ? Progress() : found->second;
}

Status Workspace::status(const Exercise& exercise) const {
  if (!fs::is_directory(folder_of(exercise))) return Status::kNew;
  const std::string solved = progress(exercise).solved;
  if (solved.empty()) return Status::kStarted;
  return solved == digest(exercise) ? Status::kSolved : Status::kChanged;
}

std::string Workspace::digest(const Exercise& exercise) const {
  const std::set<fs::path> extensions = {".cu", ".cuh", ".cpp", ".h", ".hpp", ".inc"};
  const fs::path folder = folder_of(exercise);
  std::set<fs::path> sources;
  std::error_code unreadable;
  for (const auto& entry : fs::recursive_directory_iterator(
           folder, fs::directory_options::skip_permission_denied, unreadable)) {
    // An editor's lock files are hidden, and have the extension of the file that is open.
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (extensions.contains(entry.path().extension()) && !is_hidden) sources.insert(entry.path());
  }
  std::string all;
  for (const fs::path& source : sources) {
    all += fmt::format("{}\n{}\n", source.lexically_relative(folder).string(),
                       digest_of(try_read_file(source).value_or("")));
  }
  return digest_of(all);
}

std::vector<std::string> Workspace::start(const Exercise& exercise, const Files& files) {
  create_folder();
  const bool is_new = make_folder(folder_of(exercise));
  std::vector<std::string> created;
  for (const auto& [name, text] : files) {
    if (create_new(folder_of(exercise) / name, text)) created.push_back(name);
  }
  record(exercise, [&](Progress& progress) {
    int latest = 0;
    for (const auto& other : progress_) latest = std::max(latest, other.second.started);
    progress.started = latest + 1;
    if (is_new) progress.solved.clear();
  });
  return created;
}

void Workspace::record(const Exercise& exercise, const std::function<void(Progress&)>& change) {
  const fs::path file = folder_ / kProgressFile;
  change(progress_[exercise.name]);
  try {
    create_folder();
    // Another command may have saved since this one began, so read again, and take turns.
    const std::shared_ptr<DIR> lock(opendir(folder_.c_str()), [](DIR* open) {
      if (open != nullptr) closedir(open);
    });
    if (lock) flock(dirfd(lock.get()), LOCK_EX);
    const Saved saved = read_progress(file);
    if (!saved.damage.empty()) set_aside(file);
    progress_ = saved.progress;
    change(progress_[exercise.name]);
    const json document = {
        {"format", kFormat}, {"format_version", kFormatVersion}, {"exercises", progress_}};
    write_atomically(file, {document.dump(2), "\n"});
  } catch (const std::exception& error) {
    fmt::print(stderr, "note: your progress was not saved: {}\n", error.what());
  }
}

void Workspace::create_folder() const {
  // Wherever the default folder is made, git passes over it.
  if (make_folder(folder_) && is_default_) create_new(folder_ / ".gitignore", "*\n");
}

}  // namespace stepgemm::exercise
