// A function's instructions, joined with what NVIDIA's nvdisasm says of them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sass_tools/cubin.h"

namespace sass {

struct Line {
  size_t address = 0;
  Instruction bits;
  std::string label;  // if a branch leads here
  std::string text;   // "@!P0 BRA `(.L_x_14)"
  // Counted from 1, in the kernel's own file and in the cubin's PTX. 0 if unknown.
  int cuda_line = 0;
  int ptx_line = 0;

  // "BRA"
  [[nodiscard]] std::string_view mnemonic() const;
};

struct Listing {
  Function function;
  std::string cuda_file;
  std::vector<Line> lines;

  // Of the innermost loops that multiply, the one that multiplies most. Empty if there is none.
  [[nodiscard]] std::span<const Line> main_loop() const;
};

// Takes the output of nvdisasm --print-code, once with --print-line-info-inline and once with
// --print-line-info-ptx. Throws Error if it lacks one of the function's instructions.
Listing read_listing(const Function& function, std::string_view with_cuda_lines,
                     std::string_view with_ptx_lines);

}  // namespace sass
