#include "common/files/json_field.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/errors.h"

namespace stepgemm {

using nlohmann::json;

JsonField JsonField::parse(std::string_view text) {
  // The parser would keep the last of two alike. This pass keeps nothing, which makes it quick.
  std::map<int, std::set<std::string>> names_at_depth;
  const auto refuse_repeats = [&](int depth, json::parse_event_t event, const json& name) {
    if (event == json::parse_event_t::object_start) names_at_depth[depth + 1].clear();
    if (event != json::parse_event_t::key) return true;
    if (names_at_depth[depth].insert(name.get<std::string>()).second) return false;
    throw InputError(fmt::format("an object has the field {} twice", name.dump()));
  };
  try {
    const auto document = std::make_shared<json>(json::parse(text));
    std::ignore = json::parse(text, refuse_repeats);
    return {document, ""};
  } catch (const json::exception& error) {
    // The message begins with the exception's name, and may end with bytes that are no text.
    std::string_view message = error.what();
    message = message.substr(0, message.find("; last read"));
    throw InputError(fmt::format("it is not JSON:{}", message.substr(message.find(' '))));
  }
}

bool JsonField::is_null() const { return value_ && value_->is_null(); }
bool JsonField::is_number() const { return value_ && value_->is_number(); }
bool JsonField::is_text() const { return value_ && value_->is_string(); }
bool JsonField::is_object() const { return value_ && value_->is_object(); }

bool JsonField::flag(std::optional<bool> usual) const {
  if (usual && !value_) return *usual;
  if (!value_ || !value_->is_boolean()) refuse("true or false");
  return value_->get<bool>();
}

std::string JsonField::text(const std::optional<std::string>& usual) const {
  if (usual && !value_) return *usual;
  if (!is_text()) refuse("a string");
  return value_->get<std::string>();
}

std::vector<std::string> JsonField::texts() const {
  std::vector<std::string> all;
  for (const JsonField& item : list()) all.push_back(item.text());
  return all;
}

double JsonField::positive_number() const {
  if (!is_number() || *value_ <= 0) refuse("a positive number");
  return value_->get<double>();
}

uint64_t JsonField::whole_between(uint64_t least, uint64_t most) const {
  constexpr double kBeyondAll = 0x1p64;
  if (is_number()) {
    const auto real = value_->get<double>();
    if (value_->is_number_unsigned() || (real >= 0 && real < kBeyondAll)) {
      const auto number = value_->get<uint64_t>();
      if (static_cast<double>(number) == real && number >= least && number <= most) return number;
    }
  }
  refuse(fmt::format("a whole number from {} to {}", least, most));
}

std::vector<JsonField> JsonField::list() const {
  if (!value_ || !value_->is_array()) refuse("a list");
  std::vector<JsonField> items;
  for (const json& item : *value_) {
    items.push_back({{value_, &item}, fmt::format("{}[{}]", path_, items.size())});
  }
  return items;
}

std::vector<JsonField> JsonField::optional_list() const {
  return value_ && !is_null() ? list() : std::vector<JsonField>();
}

JsonField JsonField::operator[](const std::string& name) const {
  if (!is_object()) refuse("an object");
  return {{value_, value_->contains(name) ? &value_->at(name) : nullptr},
          path_.empty() ? name : path_ + '.' + name};
}

std::vector<std::string> JsonField::names() const {
  if (!is_object()) refuse("an object");
  std::vector<std::string> all;
  for (const auto& field : value_->items()) all.push_back(field.key());
  return all;
}

void JsonField::allow_only(const std::vector<std::string>& known) const {
  for (const std::string& name : names()) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw InputError(fmt::format("{} has the unknown field '{}'. It may have {}", place(), name,
                                 fmt::join(known, ", ")));
  }
}

void JsonField::refuse(std::string_view expected) const {
  std::string found = "missing";
  if (value_) found = is_object() ? "an object" : value_->is_array() ? "a list" : value_->dump();
  throw InputError(fmt::format("{} must be {}, but is {}", place(), expected, found));
}

}  // namespace stepgemm
