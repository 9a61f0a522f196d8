// TASK.md, which tells the learner what to do, and the program which edition a folder holds.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/exercise/catalog.h"

namespace stepgemm::exercise {

constexpr const char* kTaskFile = "TASK.md";

std::string task_file_text(const Exercise& exercise, std::string_view task);

// If `folder` holds an earlier edition of the exercise, the files that were to be edited in that.
std::optional<std::vector<std::string>> files_of_earlier_edition(
    const Exercise& exercise, const std::filesystem::path& folder);

}  // namespace stepgemm::exercise
