// One instruction of Hopper's machine code. NVIDIA does not document it: docs/reference/sass.md has
// the map.
#pragma once

#include <array>
#include <cstdint>

namespace sass {

// Some of an instruction's 128 bits. No field crosses from one 64-bit word into the other.
struct Field {
  int first = 0;
  int bits = 0;
};

constexpr Field kOpcode = {0, 9};
constexpr Field kOperandForm = {9, 3};
constexpr Field kPredicate = {12, 4};
constexpr Field kDestination = {16, 8};
// The operands A, B and C of D = A * B + C. Each has a slot of its own in the reuse cache.
constexpr int kSlots = 3;
constexpr std::array<Field, kSlots> kSource = {{{24, 8}, {32, 8}, {64, 8}}};

// The control bits. The compiler schedules a warp, and the hardware does as these say.
constexpr Field kStall = {105, 4};         // cycles before the warp's next instruction
constexpr Field kKeepWarp = {109, 1};      // the "yield bit": it is 0 that yields
constexpr Field kWriteBarrier = {110, 3};  // held until the result is written
constexpr Field kReadBarrier = {113, 3};   // held until the operands are read
constexpr Field kWaitMask = {116, 6};      // the barriers to wait for first
constexpr std::array<Field, kSlots> kReuse = {{{122, 1}, {123, 1}, {124, 1}}};

constexpr int kFfma = 0x023;
constexpr int kWarpgroup = 0x1c5;  // wgmma.fence and wgmma.wait_group
constexpr int kThreeRegisters = 1;
constexpr int kAlways = 7;  // the predicate PT
constexpr int kZeroRegister = 255;
constexpr int kNoBarrier = 7;
// A stall of 0, or one longer than this, can only be encoded together with a yield.
constexpr int kLongestStallWithoutYield = 11;

struct Instruction {
  static constexpr int kWordBits = 64;
  std::array<uint64_t, 2> words = {};

  [[nodiscard]] constexpr int operator[](Field field) const {
    return static_cast<int>(words[field.first / kWordBits] >> field.first % kWordBits &
                            ((1U << field.bits) - 1));
  }

  constexpr void set(Field field, int value) {
    const auto flipped = static_cast<uint64_t>((*this)[field] ^ value);
    words[field.first / kWordBits] ^= flipped << field.first % kWordBits;
  }

  [[nodiscard]] constexpr bool yields() const { return (*this)[kKeepWarp] == 0; }
  // With a yield, the same bits mean something else.
  [[nodiscard]] constexpr bool reuses(int slot) const {
    return !yields() && (*this)[kReuse[slot]] != 0;
  }

  // Without the bits that the patch may change.
  [[nodiscard]] constexpr Instruction without_hints() const {
    Instruction bare = *this;
    bare.set(kKeepWarp, 0);
    for (const Field reuse : kReuse) bare.set(reuse, 0);
    return bare;
  }

  bool operator==(const Instruction&) const = default;
};

}  // namespace sass
