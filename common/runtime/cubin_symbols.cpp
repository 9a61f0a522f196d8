#include "common/runtime/cubin_symbols.h"

#include <elf.h>

#include <cstring>
#include <optional>
#include <string>

#include "common/errors.h"

namespace stepgemm {
namespace {

// Entry `index` of the table that starts at `offset`.
template <typename Entry>
Entry read(std::string_view cubin, size_t offset, size_t index = 0) {
  const size_t begin = offset + index * sizeof(Entry);
  if (begin + sizeof(Entry) > cubin.size()) throw InputError("the cubin is truncated");
  Entry entry;
  std::memcpy(&entry, cubin.data() + begin, sizeof(Entry));
  return entry;
}

Elf64_Shdr section(std::string_view cubin, size_t index) {
  return read<Elf64_Shdr>(cubin, read<Elf64_Ehdr>(cubin, 0).e_shoff, index);
}

std::optional<Elf64_Sym> find_symbol(std::string_view cubin, std::string_view name) {
  for (size_t index = 0; index < read<Elf64_Ehdr>(cubin, 0).e_shnum; ++index) {
    const Elf64_Shdr table = section(cubin, index);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = cubin.substr(section(cubin, table.sh_link).sh_offset);
    for (size_t i = 0; i < table.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = read<Elf64_Sym>(cubin, table.sh_offset, i);
      const std::string_view rest = names.substr(symbol.st_name);
      if (rest.substr(0, rest.find('\0')) == name) return symbol;
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_symbol(std::string_view cubin, std::string_view name) {
  return find_symbol(cubin, name).has_value();
}

std::vector<int> read_ints(std::string_view cubin, std::string_view name) {
  const auto symbol = find_symbol(cubin, name);
  if (!symbol) throw InputError("the cubin lacks the symbol " + std::string(name));
  std::vector<int> values(symbol->st_size / sizeof(int));
  const Elf64_Shdr data = section(cubin, symbol->st_shndx);
  if (data.sh_type == SHT_NOBITS) return values;  // zeros take no room in the file
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = read<int>(cubin, data.sh_offset + symbol->st_value, i);
  }
  return values;
}

}  // namespace stepgemm
