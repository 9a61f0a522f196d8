#include "cli/exercise/task_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/runtime/files.h"
#include "common/text.h"

namespace stepgemm::exercise {
namespace {

constexpr std::string_view kFilesLabel = "The files to edit:";
constexpr std::string_view kEditionLabel = "The exercise's edition:";

// What follows `label` on its line, without the full stop.
std::optional<std::string_view> value_of(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = split(text.substr(at + label.size()), '\n').front();
  return trim(rest.substr(0, rest.rfind('.')));
}

}  // namespace

std::string task_file_text(const Exercise& exercise, std::string_view task) {
  return fmt::format("# {}\n{} {}.\n{} {}.\n", task, kFilesLabel,
                     fmt::join(exercise.edited_files(), " and "), kEditionLabel, exercise.edition);
}

std::optional<std::vector<std::string>> files_of_earlier_edition(
    const Exercise& exercise, const std::filesystem::path& folder) {
  const std::string text = try_read_file(folder / kTaskFile).value_or("");
  const std::optional<std::string_view> names = value_of(text, kFilesLabel);
  const std::optional<int> edition = parse_number<int>(value_of(text, kEditionLabel).value_or("1"));
  if (!names || !edition || *edition >= exercise.edition) return std::nullopt;
  std::vector<std::string> files;
  for (const std::string_view word : split(*names, ' ')) {
    if (word != "and") files.emplace_back(word);
  }
  return files;
}

}  // namespace stepgemm::exercise
