// Reads JSON so that every complaint names the field, and what it should have held.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace stepgemm {

// A value in a document, or the place of one that is missing. Whatever finds another type than it
// asks for throws InputError. So does a missing value, unless there is a `usual` one.
class JsonField {
 public:
  // Throws InputError if it is no JSON, or an object has a field twice.
  static JsonField parse(std::string_view text);

  [[nodiscard]] bool is_given() const { return value_ != nullptr; }
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_object() const;

  [[nodiscard]] bool flag(std::optional<bool> usual = {}) const;
  [[nodiscard]] std::string text(const std::optional<std::string>& usual = {}) const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] std::vector<JsonField> list() const;
  [[nodiscard]] std::vector<JsonField> optional_list() const;

  template <typename Whole>
  [[nodiscard]] Whole whole(std::optional<Whole> usual = {}, Whole least = 0) const {
    if (usual && !is_given()) return *usual;
    return static_cast<Whole>(whole_between(least, std::numeric_limits<Whole>::max()));
  }

  // Of an object.
  JsonField operator[](const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;
  // A misspelt field would otherwise be ignored.
  void allow_only(const std::vector<std::string>& known) const;

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  JsonField(std::shared_ptr<const nlohmann::json> value, std::string path)
      : value_(std::move(value)), path_(std::move(path)) {}

  [[nodiscard]] std::string place() const { return path_.empty() ? "the top level" : path_; }
  [[nodiscard]] uint64_t whole_between(uint64_t least, uint64_t most) const;

  std::shared_ptr<const nlohmann::json> value_;  // it keeps the whole document alive
  std::string path_;                             // "groups[0].name"
};

}  // namespace stepgemm
