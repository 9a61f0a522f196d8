#include "cli/exercise/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/errors.h"
#include "common/files/json_field.h"
#include "common/files/shapes.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"
#include "common/text.h"
#include "steps/step.h"

namespace stepgemm::exercise {
namespace {

using Texts = std::vector<std::string>;

constexpr int kCatalogVersion = 1;
// So few that a persistent block has several tiles.
constexpr int kDefaultSms = 2;

std::vector<Edit> read_edits(const std::vector<JsonField>& list, const std::string& usual_file) {
  std::vector<Edit> edits;
  for (const JsonField& edit : list) {
    edit.allow_only({"file", "find", "with", "lines", "through"});
    const bool has_lines = edit["lines"].is_given();
    edits.push_back({.file = edit["file"].text(usual_file),
                     .find = edit["find"].text(),
                     .with = has_lines ? "" : edit["with"].text(),
                     .lines = has_lines ? std::optional(edit["lines"].texts()) : std::nullopt,
                     .through = edit["through"].text("")});
  }
  return edits;
}

DataKind data_kind(const JsonField& name) {
  if (name.text("scaled") == "scaled") return DataKind::kScaled;
  if (name.text() != "outliers") name.refuse("scaled or outliers");
  return DataKind::kOutliers;
}

Run read_run(const JsonField& fields) {
  fields.allow_only(
      {"shape", "sms", "data", "schedule", "set", "goals", "stage", "counts", "fuses"});
  Run run = {.shape = parse_shape(fields["shape"].text()),
             .sms = fields["sms"].whole<int>(kDefaultSms, 1),
             .data = data_kind(fields["data"]),
             .schedule = fields["schedule"].whole<uint64_t>(0),
             .constants = fields["set"].text(""),
             .goals = {},
             .stage = fields["stage"].text(""),
             .counts = {},
             .fuses = fields["fuses"].flag(false)};
  // As texts, because they may be negative.
  for (const JsonField& count : fields["counts"].optional_list()) {
    const auto number = parse_number<int32_t>(count.text());
    if (!number) count.refuse("a whole number, as text");
    run.counts.push_back(*number);
  }
  const auto bound = [](const JsonField& field) {
    return field.is_given() ? std::optional(field.whole<int64_t>()) : std::nullopt;
  };
  for (const JsonField& goal : fields["goals"].optional_list()) {
    goal.allow_only({"counter", "at_least", "at_most"});
    run.goals.push_back({goal["counter"].text(), bound(goal["at_least"]), bound(goal["at_most"])});
  }
  return run;
}

// `exercise` comes with the fields that its step decides.
Exercise read_exercise(Exercise exercise, const JsonField& fields, const JsonField& usual_runs) {
  fields.allow_only({"name", "edition", "kind", "title", "task", "hints", "explanation",
                     "fails_with", "setup", "edits", "runs", "chosen", "timed"});
  const std::string usual_file = exercise.source.filename();
  exercise.edition = fields["edition"].whole<int>(1, 1);
  exercise.kind = fields["kind"].text();
  const std::string name = fields["name"].text();
  exercise.name =
      exercise.is_capstone() ? "capstone-" + name : fmt::format("{:02}-{}", exercise.step, name);
  exercise.title = fields["title"].text();
  exercise.task = fields["task"].text();
  exercise.hints = fields["hints"].texts();
  exercise.explanation = fields["explanation"].text();
  exercise.fails_with = fields["fails_with"].text();
  exercise.setup = read_edits(fields["setup"].optional_list(), usual_file);
  exercise.edits =
      exercise.is_capstone() ? std::vector<Edit>() : read_edits(fields["edits"].list(), usual_file);
  const JsonField runs = fields["runs"].is_given() ? fields["runs"] : usual_runs;
  for (const JsonField& run : runs.optional_list()) exercise.runs.push_back(read_run(run));
  if (fields["chosen"].is_given()) exercise.chosen = fields["chosen"].texts();
  if (fields["timed"].is_given()) exercise.timed = parse_shape(fields["timed"].text());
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
    const JsonField document = JsonField::parse(try_read_file(file).value_or(""));
    if (document["format_version"].whole<int>() != kCatalogVersion) {
      throw InputError(fmt::format("its format_version is not {}", kCatalogVersion));
    }
    document.allow_only({"format_version", "runs", "exercises"});
    for (const JsonField& fields : document["exercises"].list()) {
      catalog.push_back(read_exercise(of_step, fields, document["runs"]));
      // Only a patch is checked without a launch of the step.
      if (catalog.back().runs.empty() && patch.empty()) throw InputError("an exercise has no runs");
    }
  } catch (const std::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

}  // namespace

bool Exercise::is_step(std::string_view text) const {
  if (is_capstone()) return text == section();
  const size_t separator = step_folder.find('_');
  return text == std::to_string(step) || text == step_folder ||
         text == step_folder.substr(0, separator) || text == step_folder.substr(separator + 1);
}

std::vector<std::string> Exercise::edited_files() const {
  if (is_capstone()) return {source.filename()};
  Texts files;
  for (const Edit& edit : edits) {
    if (std::ranges::find(files, edit.file) == files.end()) files.push_back(edit.file);
  }
  return files;
}

std::vector<Exercise> read_catalog() {
  std::vector<Exercise> catalog;
  for (const Step* step : all_steps()) read_step(step->folder_name(), step->patch, catalog);
  if (catalog.empty()) {
    throw InputError(fmt::format("no step in {} has an exercises.json", source_root().string()));
  }
  std::ranges::stable_partition(catalog, [](const Exercise& each) { return !each.is_capstone(); });
  return catalog;
}

}  // namespace stepgemm::exercise
