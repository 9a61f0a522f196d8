#include "common/emulator/from_cpp/storage_names.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <sstream>
#include <vector>

#include "common/process.h"

namespace emulator {
namespace {

// A DWARF entry: a type, a member, a dimension of an array, a function.
struct Entry {
  std::string tag;
  std::map<std::string, std::string> attributes;
  std::vector<const Entry*> children;

  [[nodiscard]] std::string text(const std::string& attribute) const {
    return attributes.contains(attribute) ? attributes.at(attribute) : "";
  }
  [[nodiscard]] uint64_t number(const std::string& attribute) const {
    return std::strtoull(text(attribute).c_str(), nullptr, 0);
  }
};

class DebugInfo {
 public:
  // readelf prints an entry as ` <DEPTH><ID>: Abbrev Number: 5 (DW_TAG_member)`, and each of its
  // attributes as `    <1064>   DW_AT_type        : <0x10cf>`.
  explicit DebugInfo(const std::string& dump) {
    constexpr int kHexadecimal = 16;
    std::vector<Entry*> open;
    std::istringstream lines(dump);
    for (std::string line; std::getline(lines, line);) {
      if (const size_t tag = line.find("(DW_TAG_"); tag != std::string::npos) {
        const size_t depth = std::strtoul(&line[line.find('<') + 1], nullptr, 0);
        open.resize(std::min(open.size(), depth));
        Entry& entry = entries_[std::strtoull(&line[line.rfind('<') + 1], nullptr, kHexadecimal)];
        entry.tag = line.substr(tag + 1, line.size() - tag - 2);
        if (!open.empty()) open.back()->children.push_back(&entry);
        open.push_back(&entry);
      } else if (const size_t at = line.find("DW_AT_"); at != std::string::npos && !open.empty()) {
        const size_t value = line.find_first_not_of(": <", line.rfind(": "));
        if (value == std::string::npos) continue;
        open.back()->attributes[line.substr(at, line.find_first_of(" :", at) - at)] =
            line.substr(value);
      }
    }
  }

  [[nodiscard]] const Entry* storage() const {
    for (const auto& [id, entry] : entries_) {
      if (entry.text("DW_AT_name").starts_with("shared_storage<") && !entry.children.empty()) {
        return &type_of(*entry.children.front());
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<std::string> path(const Entry& type, uint64_t offset) const {
    if (offset >= size_of(type)) return std::nullopt;
    if (type.tag == "DW_TAG_array_type") return path_in_array(type, offset);
    if (type.children.empty() || type.text("DW_AT_name") == "Mbarrier") return "";
    for (const Entry* member : type.children) {
      const uint64_t start = member->number("DW_AT_data_member_location");
      if (member->tag != "DW_TAG_member" || member->attributes.contains("DW_AT_declaration") ||
          offset < start) {
        continue;
      }
      if (const auto rest = path(type_of(*member), offset - start)) {
        const std::string name = member->text("DW_AT_name");
        return (name.empty() ? "" : "." + name) + *rest;
      }
    }
    return std::nullopt;
  }

 private:
  static uint64_t extent(const Entry* dimension) {
    return dimension->number("DW_AT_upper_bound") + 1;
  }

  // Without aliases and qualifiers, which have no size of their own.
  [[nodiscard]] const Entry& type_of(const Entry& entry) const {
    const Entry& type = entries_.at(entry.number("DW_AT_type"));
    const bool is_alias = type.tag != "DW_TAG_array_type" && type.number("DW_AT_byte_size") == 0;
    return is_alias ? type_of(type) : type;
  }

  [[nodiscard]] uint64_t size_of(const Entry& type) const {
    if (type.tag != "DW_TAG_array_type") return type.number("DW_AT_byte_size");
    uint64_t bytes = size_of(type_of(type));
    for (const Entry* dimension : type.children) bytes *= extent(dimension);
    return bytes;
  }

  [[nodiscard]] std::optional<std::string> path_in_array(const Entry& array,
                                                         uint64_t offset) const {
    std::string indices;
    uint64_t stride = size_of(array);
    for (const Entry* dimension : array.children) {
      stride /= extent(dimension);
      indices += fmt::format("[{}]", offset / stride);
      offset %= stride;
    }
    const auto rest = path(type_of(array), offset);
    return rest ? std::optional(indices + *rest) : std::nullopt;
  }

  std::map<uint64_t, Entry> entries_;
};

}  // namespace

std::optional<std::string> member_at(const std::filesystem::path& library, uint32_t offset) {
  const auto dump = stepgemm::run_process({"readelf", "--debug-dump=info", library});
  const DebugInfo info(dump.succeeded() ? dump.output : "");
  try {
    const Entry* storage = info.storage();
    return storage == nullptr ? std::nullopt : info.path(*storage, offset);
  } catch (const std::out_of_range&) {
    return std::nullopt;  // a readelf that prints types in another way
  }
}

}  // namespace emulator
