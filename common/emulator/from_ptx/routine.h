// A function of a PTX file, decoded so that it can run.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/emulator/from_ptx/syntax.h"

namespace emulator::from_ptx {

class Context;

struct Register {
  // Whether the bits may be used yet.
  enum Tag : uint32_t {
    kReady,
    kUndefined,
    kLoading,      // from shared memory
    kWgmmaResult,  // plus the number of that wgmma in its warp
  };

  uint64_t bits = 0;
  uint32_t tag = kUndefined;
};

// The number of a register. Constants and special registers have one too, so all operands are
// alike.
using Slot = uint32_t;

// What an instruction does, in one thread.
using Action = std::function<void(Context&)>;

struct Instruction {
  Action action;
  Slot guard;  // it runs if this predicate is not `skipped_if`
  bool skipped_if;
  std::string name;  // with its modifiers
  const Statement* statement;
  const Function* function;
  bool is_global = false;  // an access to global memory that may be written
};

struct Routine {
  using Value = std::function<uint64_t(const Context&)>;

  const Function* function = nullptr;
  std::vector<Instruction> code;
  // What a call starts with: the same for all, and then what depends on the thread.
  std::vector<Register> registers;
  std::vector<std::pair<Slot, Value>> preloads;

  // Its local variables and the parameters of calls lie in a frame of the thread's local memory.
  static constexpr uint64_t kFrameAlignment = 128;
  std::map<const Variable*, uint64_t> frame_offsets;
  uint64_t frame_bytes = 0;

  std::set<const Variable*> shared_variables;
  std::set<const Function*> callees;
  bool calls_through_pointer = false;
};

}  // namespace emulator::from_ptx
