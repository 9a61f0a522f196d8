// The learner's folder: a folder for each exercise that was started, and progress.json.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/exercise/catalog.h"
#include "cli/exercise/handout.h"

namespace stepgemm::exercise {

struct Progress {
  int started = 0;  // the exercise that was started last has the highest
  int hints = 0;
  bool solution_shown = false;
  std::string solved = {};  // Workspace::digest when the last check passed, if it did
};

enum class Status : uint8_t { kNew, kStarted, kSolved, kChanged };

class Workspace {
 public:
  // An empty path is the default folder. Reads the progress, and creates nothing.
  // Throws InputError if `folder` is a file, or holds progress of a later format.
  explicit Workspace(const std::filesystem::path& folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path folder_of(const Exercise& exercise) const;

  [[nodiscard]] Progress progress(const Exercise& exercise) const;
  [[nodiscard]] Status status(const Exercise& exercise) const;
  // Of the sources in the exercise's folder, as they are now.
  [[nodiscard]] std::string digest(const Exercise& exercise) const;

  // Creates those files that do not exist, and returns their names. Throws InputError.
  std::vector<std::string> start(const Exercise& exercise, const Files& files);

  // If the progress cannot be saved, this says so on stderr, and the command goes on.
  void record(const Exercise& exercise, const std::function<void(Progress&)>& change);

 private:
  void create_folder() const;

  std::filesystem::path folder_;
  bool is_default_;
  std::map<std::string, Progress> progress_;
};

}  // namespace stepgemm::exercise
