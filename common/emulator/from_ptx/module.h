// A loaded PTX file: its variables, its decoded functions, and its kernels as Programs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/emulator/from_ptx/kernel.h"
#include "common/emulator/mapping.h"

namespace emulator::from_ptx {

class Module {
 public:
  // `name` is for messages. Those leave out the lines of sources in `library_folders`, which are
  // not the user's. Throws InputError.
  Module(std::string text, std::string name, std::vector<std::string> library_folders = {});

  [[nodiscard]] const File& file() const { return *file_; }
  [[nodiscard]] const std::map<const Function*, Routine>& routines() const { return routines_; }
  [[nodiscard]] std::vector<std::string> kernel_names() const;
  // Throws InputError if there is none of this name.
  [[nodiscard]] const Kernel& kernel(std::string_view name) const;

  // Of a variable in global or constant memory.
  [[nodiscard]] uint64_t address_of(const Variable& variable, bool is_generic) const;
  [[nodiscard]] std::optional<AddressRange> variable(std::string_view name) const;
  [[nodiscard]] std::vector<GlobalBuffer> global_variables() const;
  [[nodiscard]] AddressRange constants() const;

  // What a pointer to this function holds, and back.
  [[nodiscard]] std::optional<uint64_t> pointer_to(std::string_view function) const;
  [[nodiscard]] const Routine* routine_at(uint64_t pointer) const;

  // "FILE:LINE: the text of that line" for the user's lines that lead here, outwards.
  [[nodiscard]] std::vector<std::string> source_lines(const Location* location) const;

 private:
  void place_variables();
  void initialize(const Variable& variable);

  std::unique_ptr<const File> file_;
  std::vector<std::string> library_folders_;
  std::map<const Variable*, Mapping> globals_;
  std::map<const Variable*, uint64_t> constant_offsets_;
  std::optional<Mapping> constants_;
  std::map<const Function*, Routine> routines_;
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace emulator::from_ptx
