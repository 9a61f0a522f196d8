#include "common/emulator/from_cpp/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <functional>

namespace emulator {
namespace {

// An entry is a type, a member, a dimension of an array, a function or an inlined call.
std::vector<Dwarf_Die> children_of(Dwarf_Die entry) {
  std::vector<Dwarf_Die> children;
  for (int end = dwarf_child(&entry, &entry); end == 0; end = dwarf_siblingof(&entry, &entry)) {
    children.push_back(entry);
  }
  return children;
}

using EntryVisitor = std::function<void(Dwarf_Die& entry)>;

void visit_tree(Dwarf_Die entry, const EntryVisitor& visit) {
  visit(entry);
  for (const Dwarf_Die& child : children_of(entry)) visit_tree(child, visit);
}

// Each before its children.
void for_each_entry(const std::filesystem::path& library, const EntryVisitor& visit) {
  const int file = open(library.c_str(), O_RDONLY | O_CLOEXEC);
  Dwarf* const info = dwarf_begin(file, DWARF_C_READ);
  Dwarf_CU* unit = nullptr;
  for (Dwarf_Die root; dwarf_get_units(info, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    visit_tree(root, visit);
  }
  dwarf_end(info);
  close(file);
}

uint64_t number_in(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, attribute, &found), &number);
  return number;
}

std::string name_of(Dwarf_Die entry) {
  const char* const name = dwarf_diename(&entry);
  return name == nullptr ? "" : name;
}

// Without aliases and qualifiers.
Dwarf_Die type_of(Dwarf_Die entry) {
  Dwarf_Attribute type;
  dwarf_peel_type(dwarf_formref_die(dwarf_attr(&entry, DW_AT_type, &type), &entry), &entry);
  return entry;
}

std::optional<std::string> path_in(Dwarf_Die type, uint64_t offset) {
  Dwarf_Word bytes = 0;
  if (dwarf_aggregate_size(&type, &bytes) != 0 || offset >= bytes) return std::nullopt;
  std::vector<Dwarf_Die> parts = children_of(type);
  if (dwarf_tag(&type) == DW_TAG_array_type) {
    std::string indices;
    for (const Dwarf_Die& dimension : parts) {
      bytes /= number_in(dimension, DW_AT_upper_bound) + 1;
      indices += fmt::format("[{}]", offset / bytes);
      offset %= bytes;
    }
    const auto rest = path_in(type_of(type), offset);
    return rest ? std::optional(indices + *rest) : std::nullopt;
  }
  if (parts.empty() || name_of(type) == "Mbarrier") return "";
  for (Dwarf_Die& member : parts) {
    const uint64_t start = number_in(member, DW_AT_data_member_location);
    const int tag = dwarf_tag(&member);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || offset < start) continue;
    if (const auto rest = path_in(type_of(member), offset - start)) {
      return (name_of(member).empty() ? "" : "." + name_of(member)) + *rest;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<FileLine> lines_at(const std::filesystem::path& library, uint64_t offset) {
  std::vector<FileLine> lines;
  std::deque<FileLine> calls;
  Dwarf_Files* files = nullptr;
  for_each_entry(library, [&](Dwarf_Die& entry) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_compile_unit && dwarf_getsrcfiles(&entry, &files, nullptr) == 0) {
      Dwarf_Line* const line = dwarf_getsrc_die(&entry, offset);
      int number = 0;
      if (dwarf_lineno(line, &number) == 0) {
        lines.push_back({dwarf_linesrc(line, nullptr, nullptr), number});
      }
    } else if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&entry, offset) == 1) {
      const char* const file =
          dwarf_filesrc(files, number_in(entry, DW_AT_call_file), nullptr, nullptr);
      const auto number = static_cast<int>(number_in(entry, DW_AT_call_line));
      if (file != nullptr) calls.push_front({file, number});
    }
  });
  lines.insert(lines.end(), calls.begin(), calls.end());
  return lines;
}

std::optional<std::string> member_at(const std::filesystem::path& library, uint32_t offset) {
  std::optional<std::string> path;
  for_each_entry(library, [&](Dwarf_Die& entry) {
    // Its first child is its template parameter.
    Dwarf_Die parameter;
    if (!path && name_of(entry).starts_with("shared_storage<") &&
        dwarf_child(&entry, &parameter) == 0 &&
        dwarf_tag(&parameter) == DW_TAG_template_type_parameter) {
      path = path_in(type_of(parameter), offset);
    }
  });
  return path;
}

}  // namespace emulator
