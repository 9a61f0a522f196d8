#include "common/runtime/ready_cubin.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <system_error>

#include "common/errors.h"
#include "common/runtime/files.h"
#include "common/text.h"
#include "sass_tools/cubin.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSettingsVariable = "stepgemm_settings";
constexpr int kSettingsVersion = 1;

std::string settings_of(const KernelSource& source) {
  std::vector<std::string> constants;
  for (const auto& [name, value] : source.constants) {
    if (name != kPatternConstant) constants.push_back(fmt::format("{}={}", name, value));
  }
  return fmt::format("{} (v{}: {} exports {})", fmt::join(constants, ","), kSettingsVersion,
                     source.entry, fmt::join(source.exports, ","));
}

std::string read_cubin(const fs::path& file) {
  if (auto cubin = try_read_file(file)) return *std::move(cubin);
  throw InputError("cannot read the cubin " + file.string());
}

std::string settings_in(const std::string& cubin, const fs::path& file) {
  try {
    if (const auto text = sass::Cubin(cubin).variable(kSettingsVariable)) {
      return text->substr(0, text->find('\0'));
    }
  } catch (const sass::Error& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
  throw InputError(
      fmt::format("{} does not say what it was compiled for: write it with "
                  "`stepgemm sass STEP --shape MxNxK --out FILE`",
                  file.string()));
}

std::set<fs::path> candidates(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (entry.path().extension() == ".cubin") files.insert(entry.path());
  }
  return files;
}

}  // namespace

bool is_ready_cubin(const KernelSource& source) {
  if (source.file.extension() == ".cubin") return true;
  std::error_code error;
  return fs::is_directory(source.file, error) && !candidates(source.file).empty();
}

std::string settings_definition(const KernelSource& source) {
  return fmt::format("extern \"C\" __device__ const char {}[] = {:?};\n", kSettingsVariable,
                     settings_of(source));
}

std::vector<Constants> ready_constants(const KernelSource& source) {
  std::vector<Constants> all;
  for (const fs::path& file : candidates(source.file)) {
    const std::string settings = settings_in(read_cubin(file), file);
    const std::string list = settings.substr(0, settings.find(' '));
    Constants& constants = all.emplace_back();
    for (const std::string_view setting : split(list, ',')) {
      const std::vector<std::string_view> sides = split(setting, '=');
      if (const auto value = parse_number<int64_t>(sides.back())) {
        constants.emplace(sides.front(), *value);
      }
    }
  }
  return all;
}

std::string read_ready_cubin(const KernelSource& source) {
  if (source.trace.buffer != nullptr) throw InputError("a ready cubin cannot be traced");
  const std::string wanted = settings_of(source);
  std::set<std::string> matches;
  std::string found;
  for (const fs::path& file : candidates(source.file)) {
    const std::string cubin = read_cubin(file);
    const std::string settings = settings_in(cubin, file);
    if (settings == wanted) matches.insert(cubin);
    found += fmt::format("\n  {} has {}", file.string(), settings);
  }
  if (matches.size() == 1) return *matches.begin();
  throw InputError(fmt::format("{} compiled for this launch, which needs\n  {}{}",
                               matches.empty() ? "no cubin was" : "several different cubins were",
                               wanted, found));
}

}  // namespace stepgemm
