#include "common/emulator/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace emulator {
namespace {

namespace fs = std::filesystem;

std::string text_of_line(const fs::path& file, int number) {
  std::ifstream lines(file);
  std::string line;
  while (number > 0 && std::getline(lines, line)) --number;
  line.erase(0, line.find_first_not_of(" \t"));
  return line.substr(0, std::min(line.find("  //"), line.find('\r')));
}

// Relative to the working folder, if it lies in there.
fs::path short_path(const fs::path& file) {
  std::error_code error;
  const fs::path relative = file.lexically_normal().lexically_relative(fs::current_path(error));
  return relative.empty() || *relative.begin() == ".." ? file.lexically_normal() : relative;
}

}  // namespace

bool is_inside(const std::string& file, const std::vector<std::string>& folders) {
  std::error_code error;
  const std::string path = fs::weakly_canonical(file, error);
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return path.starts_with((fs::weakly_canonical(folder, error) / "").string());
  });
}

std::string source_line(const std::string& file, int number) {
  return fmt::format("{}:{}: {}", short_path(file).string(), number, text_of_line(file, number));
}

}  // namespace emulator
