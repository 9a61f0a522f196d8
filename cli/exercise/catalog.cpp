#include "cli/exercise/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"
#include "steps/20_quantize/launch.h"
#include "steps/step.h"

namespace stepgemm::exercise {
namespace {

using nlohmann::json;
using Texts = std::vector<std::string>;

constexpr int kFormatVersion = 1;
// So few that a persistent block has several tiles.
constexpr int kDefaultSms = 2;

template <typename Value>
std::optional<Value> optional_field(const json& object, const char* name) {
  if (!object.contains(name)) return std::nullopt;
  return object.at(name).get<Value>();
}

// A misspelt field would quietly weaken a check.
void allow_only(const json& object, const Texts& names) {
  for (const auto& field : object.items()) {
    if (std::ranges::find(names, field.key()) == names.end()) {
      throw InputError(fmt::format("unknown field '{}'", field.key()));
    }
  }
}

std::vector<Edit> read_edits(const json& list, const std::string& usual_file) {
  std::vector<Edit> edits;
  for (const json& edit : list) {
    allow_only(edit, {"file", "find", "with", "lines", "through"});
    edits.push_back({.file = edit.value("file", usual_file),
                     .find = edit.at("find"),
                     .with = edit.contains("lines") ? "" : edit.at("with"),
                     .lines = optional_field<Texts>(edit, "lines"),
                     .through = edit.value("through", "")});
  }
  return edits;
}

DataKind data_kind(const std::string& name) {
  if (name == "scaled") return DataKind::kScaled;
  if (name == "outliers") return DataKind::kOutliers;
  throw InputError(fmt::format("data is scaled or outliers, not '{}'", name));
}

Run read_run(const json& fields) {
  allow_only(fields, {"shape", "sms", "data", "schedule", "set", "goals"});
  Run run = {.shape = parse_shape(fields.at("shape").get<std::string>()),
             .sms = fields.value("sms", kDefaultSms),
             .data = data_kind(fields.value("data", "scaled")),
             .schedule = fields.value("schedule", uint64_t{0}),
             .constants = fields.value("set", ""),
             .goals = {}};
  if (run.sms < 1) throw InputError("sms must be at least 1");
  for (const json& goal : fields.value("goals", json::array())) {
    allow_only(goal, {"counter", "at_least", "at_most"});
    run.goals.push_back({goal.at("counter"), optional_field<int64_t>(goal, "at_least"),
                         optional_field<int64_t>(goal, "at_most")});
  }
  return run;
}

// `exercise` comes with the fields that its step decides.
Exercise read_exercise(Exercise exercise, const json& fields, const json& usual_runs) {
  allow_only(fields, {"name", "kind", "title", "task", "hints", "explanation", "fails_with",
                      "setup", "edits", "runs", "chosen", "timed"});
  const std::string usual_file = exercise.source.filename();
  exercise.name = fmt::format("{:02}-{}", exercise.step, fields.at("name").get<std::string>());
  exercise.kind = fields.at("kind");
  exercise.title = fields.at("title");
  exercise.task = fields.at("task");
  exercise.hints = fields.at("hints");
  exercise.explanation = fields.at("explanation");
  exercise.fails_with = fields.at("fails_with");
  exercise.setup = read_edits(fields.value("setup", json::array()), usual_file);
  exercise.edits = read_edits(fields.at("edits"), usual_file);
  for (const json& run : fields.value("runs", usual_runs)) exercise.runs.push_back(read_run(run));
  exercise.chosen = fields.value("chosen", Texts());
  if (const auto timed = optional_field<std::string>(fields, "timed")) {
    exercise.timed = parse_shape(*timed);
  }
  return exercise;
}

void read_step(const std::string& folder, std::string_view patch, std::vector<Exercise>& catalog) {
  const std::filesystem::path file = source_root() / "steps" / folder / "exercises.json";
  if (!std::filesystem::exists(file)) return;
  Exercise of_step;
  of_step.step = std::stoi(folder);
  of_step.step_folder = folder;
  of_step.source = patch.empty() ? file.parent_path() / "kernel.cu" : source_root() / patch;
  try {
    const json document = json::parse(try_read_file(file).value_or(""));
    if (document.at("format_version") != kFormatVersion) {
      throw InputError(fmt::format("its format_version is not {}", kFormatVersion));
    }
    allow_only(document, {"format_version", "runs", "exercises"});
    for (const json& fields : document.at("exercises")) {
      catalog.push_back(read_exercise(of_step, fields, document.value("runs", json::array())));
      // Only a patch is checked without a launch of the step.
      if (catalog.back().runs.empty() && patch.empty()) throw InputError("an exercise has no runs");
    }
  } catch (const std::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

}  // namespace

bool Exercise::is_step(std::string_view text) const {
  const size_t separator = step_folder.find('_');
  return text == std::to_string(step) || text == step_folder ||
         text == step_folder.substr(0, separator) || text == step_folder.substr(separator + 1);
}

std::vector<std::string> Exercise::edited_files() const {
  Texts files;
  for (const Edit& edit : edits) {
    if (std::ranges::find(files, edit.file) == files.end()) files.push_back(edit.file);
  }
  return files;
}

std::vector<Exercise> read_catalog() {
  std::vector<Exercise> catalog;
  for (const Step* step : whole_course()) {
    if (step == nullptr) {
      read_step(std::string(QuantizeStep::kFolder), "", catalog);
    } else {
      read_step(step->folder_name(), step->patch, catalog);
    }
  }
  if (catalog.empty()) {
    throw InputError(fmt::format("no step in {} has an exercises.json", source_root().string()));
  }
  return catalog;
}

}  // namespace stepgemm::exercise
