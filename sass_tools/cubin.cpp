#include "sass_tools/cubin.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sass {
namespace {

constexpr int kHopper = 90;
constexpr std::string_view kCodePrefix = ".text.";
// From this version of the ABI on, the architecture is the second byte of the flags, not the first.
constexpr int kNewFlagsAbi = 8;
constexpr size_t kLargestVariable = size_t{1} << 20;

// An entry of the section .nv.info. Only a sized one has a payload, of `size` bytes.
struct Attribute {
  uint8_t format;
  uint8_t name;
  uint16_t size;
};
struct FunctionValue {
  uint32_t symbol;
  int32_t value;
};
constexpr int kSizedFormat = 4;
constexpr int kFrameSize = 0x11;
constexpr int kRegisterCount = 0x2f;

[[noreturn]] void corrupt(std::string_view cause) {
  throw Error(fmt::format("the cubin is truncated or corrupt: {}", cause));
}

// Every access to the file goes through here.
std::string_view slice(std::string_view bytes, size_t offset, size_t size, std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    corrupt(fmt::format("{} would end after the {} bytes that should hold it", what, bytes.size()));
  }
  return bytes.substr(offset, size);
}

template <typename Entry>
Entry read(std::string_view bytes, size_t offset, std::string_view what) {
  Entry entry;
  slice(bytes, offset, sizeof(Entry), what).copy(reinterpret_cast<char*>(&entry), sizeof(Entry));
  return entry;
}

template <typename Entry>
std::vector<Entry> read_all(std::string_view bytes, std::string_view what) {
  std::vector<Entry> entries;
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Entry)) {
    entries.push_back(read<Entry>(bytes, offset, what));
  }
  return entries;
}

std::string_view read_name(std::string_view names, size_t offset) {
  const size_t end = names.find('\0', offset);
  if (end == std::string_view::npos) corrupt("a name lies outside its table");
  return names.substr(offset, end - offset);
}

Elf64_Ehdr read_header(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG)) throw Error("this is no cubin: it is not an ELF file");
  const auto header = read<Elf64_Ehdr>(bytes, 0, "the header");
  if (header.e_machine != EM_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("this is no cubin: it is an ELF file, but not for a 64-bit NVIDIA GPU");
  }
  const int architecture = static_cast<uint8_t>(
      header.e_ident[EI_ABIVERSION] >= kNewFlagsAbi ? header.e_flags >> 8 : header.e_flags);
  if (architecture != kHopper) {
    throw Error(fmt::format("the cubin is for sm_{}, and only Hopper's sm_{} is known",
                            architecture, kHopper));
  }
  if (header.e_shentsize != sizeof(Elf64_Shdr)) corrupt("its section headers have the wrong size");
  // They are not needed here, but they come last in the file, where a truncation shows first.
  slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), "the program headers");
  return header;
}

// A patch of one part of the file must not change another.
void require_disjoint(std::vector<std::pair<size_t, size_t>> offsets_and_sizes) {
  std::ranges::sort(offsets_and_sizes);
  size_t end = 0;
  for (const auto& [offset, size] : offsets_and_sizes) {
    if (size == 0) continue;
    if (offset < end) corrupt("two of its parts overlap");
    end = offset + size;
  }
}

}  // namespace

Cubin::Cubin(std::string_view bytes) {
  read_sections(bytes);
  read_symbols();
  read_functions();
  read_attributes();
}

void Cubin::read_sections(std::string_view bytes) {
  const Elf64_Ehdr header = read_header(bytes);
  const std::string_view table =
      slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), "the section headers");
  const auto entries = read_all<Elf64_Shdr>(table, "a section header");
  std::vector<std::pair<size_t, size_t>> parts = {
      {0, sizeof(header)},
      {header.e_shoff, table.size()},
      {header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)}};
  for (const Elf64_Shdr& entry : entries) {
    const std::string_view content =
        entry.sh_type == SHT_NOBITS ? ""
                                    : slice(bytes, entry.sh_offset, entry.sh_size, "a section");
    sections_.push_back(
        {"", content, entry.sh_offset, entry.sh_size, entry.sh_type, entry.sh_link});
    parts.emplace_back(entry.sh_offset, content.size());
  }
  require_disjoint(std::move(parts));
  const std::string_view names = section(header.e_shstrndx).bytes;
  for (size_t i = 0; i < entries.size(); ++i) {
    sections_[i].name = read_name(names, entries[i].sh_name);
  }
}

void Cubin::read_symbols() {
  const auto table = std::ranges::find(sections_, unsigned{SHT_SYMTAB}, &Section::type);
  if (table == sections_.end()) corrupt("it has no symbol table");
  for (const Elf64_Sym& entry : read_all<Elf64_Sym>(table->bytes, "a symbol")) {
    symbols_.push_back({read_name(section(table->link).bytes, entry.st_name), entry.st_shndx,
                        entry.st_value, entry.st_size});
  }
}

void Cubin::read_functions() {
  for (const Section& text : sections_) {
    if (!text.name.starts_with(kCodePrefix)) continue;
    if (text.bytes.empty()) corrupt("a function has no code");
    functions_.push_back({.name = std::string(text.name.substr(kCodePrefix.size())),
                          .offset = text.offset,
                          .code = read_all<Instruction>(text.bytes, "an instruction")});
  }
}

void Cubin::read_attributes() {
  const std::string_view info = section_named(".nv.info");
  for (size_t offset = 0; offset < info.size();) {
    const auto attribute = read<Attribute>(info, offset, "an attribute");
    const size_t size = attribute.format == kSizedFormat ? attribute.size : 0;
    const std::string_view payload = slice(info, offset + sizeof(attribute), size, "an attribute");
    offset += sizeof(attribute) + size;
    if (attribute.name != kRegisterCount && attribute.name != kFrameSize) continue;

    const auto [symbol, value] = read<FunctionValue>(payload, 0, "an attribute's value");
    if (symbol >= symbols_.size()) corrupt("an attribute belongs to no symbol");
    const auto function = std::ranges::find(functions_, symbols_[symbol].name, &Function::name);
    if (function == functions_.end()) continue;
    (attribute.name == kRegisterCount ? function->registers : function->stack_bytes) = value;
  }
}

const Cubin::Section& Cubin::section(size_t index) const {
  if (index >= sections_.size()) corrupt("it refers to a section that it lacks");
  return sections_[index];
}

std::string_view Cubin::section_named(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? "" : found->bytes;
}

std::optional<std::string> Cubin::variable(std::string_view name) const {
  const auto symbol = std::ranges::find(symbols_, name, &Symbol::name);
  if (symbol == symbols_.end()) return std::nullopt;
  const Section& data = section(symbol->section);
  if (data.type != SHT_NOBITS) {
    return std::string(slice(data.bytes, symbol->offset, symbol->size, "a variable"));
  }
  if (symbol->size > kLargestVariable) throw Error(fmt::format("{} is too large to read", name));
  return std::string(symbol->size, '\0');
}

std::vector<std::string_view> Cubin::ptx_lines() const {
  const std::string_view text = section_named(".nv_debug_ptx_txt");
  std::vector<std::string_view> lines;
  for (size_t begin = 0; begin < text.size(); begin += lines.back().size() + 1) {
    lines.push_back(text.substr(begin, text.find('\0', begin) - begin));
  }
  return lines;
}

}  // namespace sass
