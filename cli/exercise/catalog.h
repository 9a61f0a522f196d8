// The exercises, as each step's exercises.json describes them. docs/reference/exercise-formats.md
// defines it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/numerics/problem.h"
#include "common/numerics/test_data.h"

namespace stepgemm::exercise {

// One change to a real source. It finds its place by text, so the source needs no markers.
struct Edit {
  std::string file;
  std::string find;
  // Either what replaces `find` itself, or what replaces the lines from `find` to `through`.
  std::string with;
  std::optional<std::vector<std::string>> lines;
  std::string through;
};

// The range in which one of the emulator's counters must lie.
struct Goal {
  std::string counter;
  std::optional<int64_t> at_least;
  std::optional<int64_t> at_most;
};

// One launch of a check.
struct Run {
  Shape shape;
  int sms = 0;
  DataKind data = DataKind::kScaled;
  uint64_t schedule = 0;
  std::string constants;  // "NAME=VALUE,...", or nothing
  std::vector<Goal> goals;
  std::string stage;            // of a capstone, if one begins with this run
  std::vector<int32_t> counts;  // in the place of the masked groups', and perhaps out of range
  bool fuses = false;           // D must be the learner's own function of the product
};

struct Exercise {
  std::string name;  // "05-ring"
  int edition = 1;   // rises when the hints or the solution no longer fit earlier handouts
  int step = 0;
  std::string step_folder;       // "05_pipeline"
  std::filesystem::path source;  // the step's kernel.cu, or the file that patches its base
  std::string kind;              // "fill", "bug" or "capstone"
  std::string title;
  std::string task;
  std::vector<std::string> hints;
  std::string explanation;
  std::string fails_with;  // a part of what the check says as it is handed out

  std::vector<Edit> setup;  // from the real sources to the solution
  std::vector<Edit> edits;  // from the solution to what is handed out

  std::vector<Run> runs;
  // The constants that the learner's file decides, where a selector otherwise would.
  std::vector<std::string> chosen;
  std::optional<Shape> timed;  // on a GPU

  [[nodiscard]] bool is_capstone() const { return kind == "capstone"; }
  // The name that it shares with the exercises that are listed beside it.
  [[nodiscard]] std::string section() const { return is_capstone() ? "capstone" : step_folder; }
  [[nodiscard]] bool is_step(std::string_view text) const;
  // The files that the learner has to change.
  [[nodiscard]] std::vector<std::string> edited_files() const;
};

// In the order of the course, and then the capstones. Throws InputError that names the file with a
// mistake.
std::vector<Exercise> read_catalog();

}  // namespace stepgemm::exercise
