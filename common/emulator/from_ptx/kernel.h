// A kernel of a PTX file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/emulator/from_ptx/routine.h"
#include "common/emulator/launch.h"

namespace emulator::from_ptx {

class Module;

class Kernel final : public Program {
 public:
  Kernel(const Module& own_module, const Routine& routine);

  // As run_launch, with what the kernel's directives add. The module's variables are among
  // `buffers`.
  Footprint launch(Launch launch, const std::vector<GlobalBuffer>& buffers,
                   const Options& options) const;

  // Of a directive such as .reqntid, if the kernel has it.
  [[nodiscard]] std::optional<Extent> extent(std::string_view directive) const;
  [[nodiscard]] const Function& function() const { return *routine_.function; }
  [[nodiscard]] uint64_t local_bytes() const { return local_bytes_; }
  [[nodiscard]] uint32_t shared_offset(const Variable& variable) const;
  [[nodiscard]] bool uses_tma() const { return uses_tma_; }
  // Throws InputError.
  [[noreturn]] void refuse(Site site, std::string_view what) const;

  void run(Thread& thread) const override;
  [[nodiscard]] std::vector<int> parameter_bytes() const override;
  [[nodiscard]] LaunchBounds launch_bounds() const override;
  [[nodiscard]] SharedLayout shared_layout() const override { return shared_layout_; }
  [[nodiscard]] bool is_strict() const override { return false; }
  [[nodiscard]] AddressRange image() const override;
  [[nodiscard]] std::string location() const override;
  [[nodiscard]] std::vector<std::string> source_lines(Site site) const override;
  [[nodiscard]] std::optional<std::string> shared_name(uint32_t offset) const override;

  const Module& module;

 private:
  void place_shared_variables(const std::set<const Variable*>& used);

  const Routine& routine_;
  uint64_t local_bytes_ = 0;
  bool uses_tma_ = false;
  std::map<const Variable*, uint32_t> shared_offsets_;
  SharedLayout shared_layout_;
};

}  // namespace emulator::from_ptx
