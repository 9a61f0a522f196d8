#include "bench/contender.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/errors.h"
#include "common/files/mapped_file.h"
#include "common/runtime/ready_cubin.h"
#include "common/text.h"

namespace stepgemm {
namespace {

bool is_identifier(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

constexpr std::string_view kAuto = "auto";

void require_one_kernel(const Contender& contender) {
  if (!contender.automatic) return;
  throw InputError("auto picks its own kernel and constants: name a step to change them");
}

}  // namespace

Contender Contender::for_shape(const Shape& shape, int sm_count) const {
  if (!automatic) return *this;
  const Step& selected = select_step(shape, sm_count);
  return {.step = &selected, .source = selected.source(), .automatic = true};
}

Shape Contender::arrange(const Shape& shape) const {
  if (automatic && !shape.groups.empty()) {
    throw InputError("auto cannot know the layout of groups: name a grouped step, 14 or 15");
  }
  return step->arrange(shape);
}

void Contender::pin(std::string_view constants) {
  require_one_kernel(*this);
  pin_constants(constants, source.constants);
}

void Contender::use_kernel(const std::filesystem::path& file) {
  require_one_kernel(*this);
  source.file = file;
  has_own_kernel = true;
}

std::string Contender::label() const {
  std::string text = step->folder_name();
  char separator = ':';
  for (const auto& [name, value] : source.constants) {
    text += fmt::format("{}{}={}", separator, name, value);
    separator = ',';
  }
  return text;
}

Contender parse_contender(std::string_view text) {
  const size_t colon = text.find(':');
  const bool automatic = text.substr(0, colon) == kAuto;
  const Step& step = automatic ? *top_steps().front() : find_step(text.substr(0, colon));
  Contender contender{.step = &step, .source = step.source(), .automatic = automatic};
  if (colon != std::string_view::npos) contender.pin(text.substr(colon + 1));
  return contender;
}

Contender choose_contender(const KernelChoice& choice) {
  Contender contender = parse_contender(choice.step);
  for (const std::string& text : choice.constants) contender.pin(text);
  if (!choice.file.empty()) {
    if (!is_ready_cubin({.file = choice.file})) require_readable(choice.file);
    contender.use_kernel(std::filesystem::absolute(choice.file));
  }
  return contender;
}

void pin_constants(std::string_view text, Constants& constants) {
  for (const std::string_view setting : split(text, ',')) {
    const std::vector<std::string_view> sides = split(setting, '=');
    const std::optional<int> value = parse_number<int>(trim(sides.back()));
    const std::string name(trim(sides.front()));
    if (sides.size() != 2 || !is_identifier(name) || !value) {
      throw InputError(fmt::format(
          "'{}' does not set a constant: write NAME=VALUE with an int, such as kBlockN=112",
          setting));
    }
    if (constants.emplace(name, *value).first->second != *value) {
      throw InputError(fmt::format("{} is set to both {} and {}", name, constants[name], *value));
    }
  }
}

}  // namespace stepgemm
