// One thread as the interpreter runs it: its registers, its local memory, and its view of
// addresses.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "common/emulator/from_ptx/routine.h"
#include "common/emulator/machine.h"
#include "common/emulator/memory.h"

namespace emulator::from_ptx {

class Kernel;

// [base + offset]
struct Address {
  Space space;
  Slot base;
  uint64_t offset;
  uint64_t mask;  // of a base that has only 32 bits
};

class Context {
 public:
  Context(Thread& own_thread, const Kernel& own_kernel);

  // `before` and `after` are given the frame of the call.
  using FrameUse = std::function<void(std::byte* frame)>;
  void call(const Routine& callee, const FrameUse& before = {}, const FrameUse& after = {});
  void jump(size_t target);
  void leave_routine() { next_ = end_; }
  void exit();

  uint64_t get(Slot slot) {
    if (registers_[slot].tag >= Register::kLoading) [[unlikely]] {
      need(registers_[slot]);
    }
    return registers_[slot].bits;
  }
  int get_int(Slot slot) { return static_cast<int>(get(slot)); }
  uint32_t get_u32(Slot slot) { return static_cast<uint32_t>(get(slot)); }
  bool holds(Slot predicate) { return (get(predicate) & 1) != 0; }
  void set(Slot slot, uint64_t bits) { registers_[slot] = {bits, Register::kReady}; }
  // For what only hands a value on, and so does not need it yet.
  Register& operator[](Slot slot) { return registers_[slot]; }

  // A generic address is a pointer of the host. Those of the other spaces are offsets.
  [[nodiscard]] std::byte* to_generic(Space space, uint64_t address) const;
  [[nodiscard]] uint64_t from_generic(Space space, uint64_t pointer) const;
  [[nodiscard]] bool is_in(Space space, const void* pointer) const;
  std::byte* locate(const Address& address) {
    const uint64_t place = (get(address.base) + address.offset) & address.mask;
    return address.space <= Space::kGlobal ? reinterpret_cast<std::byte*>(place)
                                           : to_generic(address.space, place);
  }
  // Checks an access that follows at once.
  void access(Space space, const std::byte* pointer, size_t bytes, Use use,
              Strength strength = Strength::kWeak);

  [[nodiscard]] uint64_t frame() const { return frame_; }

  Thread& thread;
  const Kernel& kernel;
  bool carry = false;  // of add.cc
  uint64_t clock = 0;
  bool has_fenced_since_wait = false;  // for wgmma
  // The thread's tests of mbarriers that have failed in a row, and what it had done before them.
  struct {
    int count = 0;
    std::tuple<const void*, Time, uint32_t> situation;
  } vain_tests;

 private:
  struct alignas(Routine::kFrameAlignment) Line {
    std::array<std::byte, Routine::kFrameAlignment> bytes;
  };

  void need(Register& value);

  std::vector<Line> local_memory_;
  std::deque<std::vector<Register>> register_files_;  // of each call under way
  Register* registers_ = nullptr;
  const Instruction* first_ = nullptr;
  const Instruction* next_ = nullptr;
  const Instruction* end_ = nullptr;
  uint64_t frame_ = 0;
  uint64_t frame_end_ = 0;
  bool has_exited_ = false;
};

}  // namespace emulator::from_ptx
