// A kernel that the host compiler has made into a shared object, loaded into this process.
#pragma once

#include <filesystem>
#include <memory>

#include "common/emulator/from_cpp/lowering.h"
#include "common/emulator/program.h"

namespace emulator {

class NativeProgram final : public Program {
 public:
  // What the compiler needs after a kernel's text, for this class to call the function `entry`.
  static std::string trailer(const Lowered& kernel, const std::string& entry);

  // Throws InputError if the file cannot be loaded.
  explicit NativeProgram(const std::filesystem::path& file);

  // A symbol of the shared object, or null.
  [[nodiscard]] void* symbol(const char* name) const;

  void run(Thread& thread) const override;
  [[nodiscard]] std::vector<int> parameter_bytes() const override;
  [[nodiscard]] LaunchBounds launch_bounds() const override { return bounds_; }
  [[nodiscard]] SharedLayout shared_layout() const override { return shared_layout_; }
  [[nodiscard]] bool is_strict() const override { return true; }
  [[nodiscard]] AddressRange image() const override { return image_; }
  [[nodiscard]] AddressRange variables() const override { return variables_; }
  [[nodiscard]] std::string location() const override;
  [[nodiscard]] std::vector<std::string> source_lines(Site site) const override;
  [[nodiscard]] std::optional<std::string> shared_name(uint32_t offset) const override;
  void show_to_debugger(const Thread& thread) const override;

 private:
  std::filesystem::path file_;
  std::shared_ptr<void> library_;
  void (*call_)(const void* const*) = nullptr;
  AddressRange image_;
  AddressRange variables_;
  LaunchBounds bounds_;
  SharedLayout shared_layout_;
};

}  // namespace emulator
