#include "cli/exercise/choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/errors.h"
#include "common/table.h"

namespace stepgemm::exercise {

std::vector<const Exercise*> named(std::span<const Exercise> catalog, std::string_view name) {
  if (name.size() > 1 && name.ends_with('/')) name.remove_suffix(1);  // as a shell completes it
  std::vector<const Exercise*> found;
  for (const Exercise& exercise : catalog) {
    const bool is_short_name = exercise.name == fmt::format("0{}", name);
    if (name.empty() || name == exercise.name || is_short_name || exercise.is_step(name)) {
      found.push_back(&exercise);
    }
  }
  if (!found.empty()) return found;

  std::map<std::string, std::string> of_step;
  for (const Exercise& exercise : catalog) of_step[exercise.section()] += exercise.name + "  ";
  Table known("<<<");
  for (const auto& [folder, names] : of_step) known.add("", folder, names);
  throw InputError(
      fmt::format("unknown exercise '{}'. Give a step's number or name, or an exercise's name:\n{}",
                  name, known.take()));
}

const Exercise& in_work(std::span<const Exercise* const> candidates, const Workspace& workspace) {
  return *std::ranges::max(candidates, {}, [&](const Exercise* exercise) {
    const bool is_there = workspace.status(*exercise) != Status::kNew;
    return std::tuple(is_there, is_there ? workspace.progress(*exercise).started : 0);
  });
}

const Exercise* to_start(std::span<const Exercise* const> candidates, const Workspace& workspace) {
  const auto first = std::ranges::find(candidates, &in_work(candidates, workspace));
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Exercise* exercise = candidates[(first - candidates.begin() + i) % candidates.size()];
    if (workspace.status(*exercise) != Status::kSolved) return exercise;
  }
  return nullptr;
}

}  // namespace stepgemm::exercise
