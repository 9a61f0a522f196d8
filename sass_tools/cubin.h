// Reads a cubin: an ELF file with a section of machine code for each kernel.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sass_tools/error.h"
#include "sass_tools/instruction.h"

namespace sass {

struct Function {
  std::string name;
  size_t offset = 0;  // of its code in the file
  std::vector<Instruction> code;
  int registers = 0;    // for each thread, at launch
  int stack_bytes = 0;  // for each thread: spilled registers and local arrays
};

// A view of a cubin's bytes, which must outlive it.
class Cubin {
 public:
  // Throws Error unless these are a whole cubin for Hopper.
  explicit Cubin(std::string_view bytes);

  [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }

  // The initial bytes of a __device__ variable, if there is one of that name. Throws Error.
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;

  // The lines of the PTX that it was compiled from. Empty without line information.
  [[nodiscard]] std::vector<std::string_view> ptx_lines() const;

 private:
  struct Section {
    std::string_view name;
    std::string_view bytes;  // empty if it holds only zeros, which take no room in the file
    size_t offset = 0;
    size_t size = 0;
    unsigned type = 0;
    unsigned link = 0;
  };
  struct Symbol {
    std::string_view name;
    size_t section = 0;
    size_t offset = 0;
    size_t size = 0;
  };

  void read_sections(std::string_view bytes);
  void read_symbols();
  void read_functions();
  void read_attributes();
  [[nodiscard]] const Section& section(size_t index) const;
  [[nodiscard]] std::string_view section_named(std::string_view name) const;

  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
  std::vector<Function> functions_;
};

}  // namespace sass
