// Instructions and a small cubin, made without a compiler.
#pragma once

#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "sass_tools/cubin.h"

namespace sass {

// As ptxas 13.0 encodes them.
constexpr Instruction kWait = {{0x00000000000079c5, 0x000fe40000010000}};
constexpr Instruction kNop = {{0x0000000000007918, 0x000fc00000000000}};

// FFMA Rd, Ra, Rb, Rc, with a stall of 1 and neither yield nor reuse.
inline Instruction ffma(uint64_t d, uint64_t a, uint64_t b, uint64_t c) {
  return {{b << 32 | a << 24 | d << 16 | 0x7223, 0x000fe20000000000 | c}};
}

// A wait, and then FFMAs that share their scale in slot B.
inline std::vector<Instruction> promotion(int ffmas) {
  std::vector<Instruction> code = {kWait};
  for (int i = 0; i < ffmas; ++i) code.push_back(ffma(100 + i, 24 + i, 8, 100 + i));
  return code;
}

template <typename Entry>
std::string bytes_of(const std::vector<Entry>& entries) {
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)};
}

// The function gemm, with 168 registers and 24 bytes of stack, and the variables word and zeros.
inline std::string made_cubin(const std::vector<Instruction>& code) {
  std::string names(1, '\0');
  const auto name = [&](const std::string& text) {
    names += text + '\0';
    return static_cast<uint32_t>(names.size() - text.size() - 1);
  };
  std::string file(sizeof(Elf64_Ehdr), '\0');
  std::vector<Elf64_Shdr> sections(1);
  const auto add = [&](uint32_t title, uint32_t type, const std::string& content) {
    sections.push_back({title, type, 0, 0, file.size(), content.size(), 7, 0, 1, 0});
    file += content;
  };
  add(name(".text.gemm"), SHT_PROGBITS, bytes_of(code));
  add(name(".nv.global.init"), SHT_PROGBITS, "..word");
  add(name(".nv.global"), SHT_NOBITS, "");
  add(name(".nv.info"), SHT_LOPROC,
      bytes_of<uint32_t>({0x00082f04, 0, 168, 0x00ff1b03, 0x00081104, 0, 24}));
  add(name(".nv_debug_ptx_txt"), SHT_PROGBITS, std::string("fma;\0\0ret;\0", 11));
  add(name(".symtab"), SHT_SYMTAB,
      bytes_of<Elf64_Sym>({{name("gemm"), 0, 0, 1, 0, 0},
                           {name("word"), 0, 0, 2, 2, 4},
                           {name("zeros"), 0, 0, 3, 0, 3}}));
  const uint32_t last = name(".strtab");
  add(last, SHT_STRTAB, names);

  Elf64_Ehdr header = {};
  std::memcpy(header.e_ident, "\177ELF\2\1\1\x41\x08", 9);
  header.e_machine = EM_CUDA;
  header.e_flags = 0x0a005a04;
  header.e_shoff = file.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = sections.size();
  header.e_shstrndx = sections.size() - 1;
  std::memcpy(file.data(), &header, sizeof(header));
  return file + bytes_of(sections);
}

// Matches a call that throws Error with `cause` in its message.
inline auto refuses(const std::string& cause) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(cause));
}

}  // namespace sass
