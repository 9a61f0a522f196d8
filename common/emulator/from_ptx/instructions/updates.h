// What an atomic or a reduction does to one element of memory.
#pragma once

#include "common/emulator/from_ptx/decoder.h"

namespace emulator::from_ptx {

struct Update {
  enum Operation : uint8_t { kAnd, kOr, kXor, kExchange, kAdd, kIncrement, kDecrement, kMin, kMax };

  static Operation take(Decoder& in);

  [[nodiscard]] uint64_t operator()(uint64_t old, uint64_t value) const;

  Operation operation;
  Type type;
  bool flushes = false;  // subnormal floats, as L2's FP32 adder does
};

}  // namespace emulator::from_ptx
