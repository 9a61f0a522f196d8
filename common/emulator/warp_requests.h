// The emulator runs a warp's lanes one after another, but banks and sectors are a matter of what
// they do at once. So the lanes' accesses are collected, and put together again by instruction.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "common/emulator/counters.h"
#include "common/emulator/hardware.h"

namespace emulator {

class WarpRequests {
 public:
  enum class Space : uint8_t { kGlobal, kShared };

  // The nth time that each lane passes `site` belongs to the same request of the warp.
  void add(const void* site, int lane, Space space, const void* address, size_t bytes, bool writes);

  // Counts and forgets all requests. Lanes that diverged start level again.
  void settle(BlockCounters& counters);

 private:
  struct Request {
    Space space;
    bool writes;
    int bytes;                                         // of each lane
    std::array<uintptr_t, kWarpLanes> addresses = {};  // 0 for a lane that takes no part
  };
  struct Instruction {
    std::array<size_t, kWarpLanes> passes = {};
    std::vector<Request> requests;
  };

  static int sectors(const Request& request);
  static int bank_conflicts(const Request& request);

  std::unordered_map<const void*, Instruction> instructions_;
};

}  // namespace emulator
