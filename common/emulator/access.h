// Something that was done to memory, as the search for races remembers it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "common/emulator/clock.h"
#include "common/emulator/hardware.h"

namespace emulator {

// A place in the kernel's code. Only its Program can tell the line.
using Site = const void*;

// PTX calls volatile and atomic accesses strong. Two strong ones never race with each other.
enum class Strength : uint8_t { kWeak, kVolatile, kAtomic };

// It is over for whoever knows `time` of `agent`.
struct Access {
  enum Kind : uint8_t {
    kLoad,
    kWgmma,
    kTmaStore,
    kStore,  // this and all below write to shared memory
    kBarrierInit,
    kTmaLoad,
    kStAsync,
    kCpAsync,
    kArrival,
  };

  static constexpr uint8_t kUnknownSwizzle = 1;

  Site site = nullptr;
  Time time = 0;
  Agent agent = 0;
  uint16_t thread = 0;  // that did or issued it
  uint16_t bytes = 0;   // a bit for each byte of its chunk
  Kind kind = kLoad;
  uint8_t swizzle = kUnknownSwizzle;  // in bytes, or 0 for none
  Strength strength = Strength::kWeak;
  // A store that replaced older data, by a thread that had been reading since its last barrier.
  bool ends_a_round = false;

  [[nodiscard]] bool writes() const { return kind >= kStore; }
  [[nodiscard]] bool is_strong() const { return strength != Strength::kWeak; }
  [[nodiscard]] bool is_copy_in() const { return kind == kTmaLoad || kind == kStAsync; }
  [[nodiscard]] bool is_async_read() const { return kind == kWgmma || kind == kTmaStore; }
};

// Calls action(number) for each bit that is set.
template <typename Action>
void for_each_bit(uint32_t bits, const Action& action) {
  for (; bits != 0; bits &= bits - 1) action(std::countr_zero(bits));
}

// Calls action(the chunk's first byte, a bit for each of its bytes that the range holds).
template <typename Action>
void for_each_chunk(uintptr_t begin, size_t bytes, const Action& action) {
  for (const uintptr_t end = begin + bytes; begin < end;) {
    const uintptr_t chunk = begin / kChunkBytes * kChunkBytes;
    const uintptr_t stop = std::min(end, chunk + kChunkBytes);
    action(chunk, static_cast<uint16_t>((1U << (stop - chunk)) - (1U << (begin - chunk))));
    begin = stop;
  }
}

}  // namespace emulator
