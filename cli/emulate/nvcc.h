// Makes a CUDA program into a shared object that holds its PTX, and calls the stand-in for CUDA.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stepgemm {

struct CompiledProgram {
  std::filesystem::path library;
  // Those of the toolkit's and the system's headers, whose lines are not the user's.
  std::vector<std::string> header_folders;
};

// `options` go to nvcc. Throws InputError if there is none, or the program does not compile.
CompiledProgram compile_program(const std::filesystem::path& source,
                                const std::vector<std::string>& options);

// The warnings and errors in what nvcc has printed.
std::string without_statistics(std::string_view log);

}  // namespace stepgemm
