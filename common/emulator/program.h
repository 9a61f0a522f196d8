// A kernel that the emulator can run, whatever it was made from.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/emulator/access.h"
#include "common/emulator/global_memory.h"

namespace emulator {

struct Thread;

struct LaunchBounds {
  int threads = 0;  // 0 if the kernel has no __launch_bounds__
  int blocks = 0;
  int registers = 0;  // of __maxnreg__
};

// Where a kernel's __shared__ variables lie.
struct SharedLayout {
  // Nothing lies between two of them but this many bytes, so that a stray store is noticed.
  static constexpr uint32_t kGapBytes = 1024;

  int bytes = 0;                // that they take on a card
  std::vector<uint32_t> gaps;   // their offsets
  int buffer_offset = 0;        // of the shared memory that the launch asks for
  uint32_t reserved_bytes = 0;  // at the start, which are the card's own and count as written
  int late_bytes = 0;           // room after that, for variables that are placed at their first use
};

class Program {
 public:
  virtual ~Program() = default;

  // Runs the kernel to its end, on the thread's fiber.
  virtual void run(Thread& thread) const = 0;

  [[nodiscard]] virtual std::vector<int> parameter_bytes() const = 0;
  [[nodiscard]] virtual LaunchBounds launch_bounds() const = 0;
  [[nodiscard]] virtual SharedLayout shared_layout() const = 0;
  // Whether it is written with common/ptx/, and held to the manual's letter and the course's
  // conventions. Other code gets at most a warning for what works on a card.
  [[nodiscard]] virtual bool is_strict() const = 0;
  // Its code and constants.
  [[nodiscard]] virtual AddressRange image() const = 0;
  // Its __device__ variables, if they lie in that image and are not among a launch's buffers.
  [[nodiscard]] virtual AddressRange variables() const { return {}; }

  // FILE:LINE of the kernel's function.
  [[nodiscard]] virtual std::string location() const = 0;
  // "FILE:LINE: the text of that line", and the same for each call that leads there, outwards.
  [[nodiscard]] virtual std::vector<std::string> source_lines(Site site) const = 0;
  // What the kernel calls this byte of the launch's shared memory: "shared.full[2]".
  [[nodiscard]] virtual std::optional<std::string> shared_name(uint32_t offset) const = 0;
  virtual void show_to_debugger(const Thread& /*thread*/) const {}

  // Each line gets one warning, however often it runs.
  mutable std::set<Site> warned_sites;
  mutable std::set<std::string> warned_lines;
};

// Whether the file lies in one of the folders, wherever links lead.
bool is_inside(const std::string& file, const std::vector<std::string>& folders);

// "FILE:LINE: the text of that line", with a path that is short if the file is near.
std::string source_line(const std::string& file, int number);

}  // namespace emulator
