// A fiber for each CUDA thread of a cluster, all on one thread of the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace emulator {

class Fibers {
 public:
  // Of a fiber's stack, the kernel may use the first part. The emulator needs the second.
  static constexpr size_t kKernelBytes = size_t{256} << 10;
  static constexpr size_t kStackBytes = kKernelBytes + (size_t{128} << 10);
  // A guard makes an overflow trap, but takes two of the 65530 mappings that Linux allows.
  static constexpr int kMostGuarded = 24'000;

  // Each fiber runs `body`, suspends, and runs it again when it is next resumed. A fiber is never
  // unwound, so what it holds on its stack while it is suspended must own nothing.
  Fibers(int count, std::function<void()> body, bool is_guarded);
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  // Returns when the fiber suspends.
  void resume(int index);
  // Called on a fiber.
  void suspend();

  // One past the highest byte of the fiber's stack.
  [[nodiscard]] std::byte* stack_top(int index) const;

  // A pointer for each fiber, like a thread_local, and as fast in a library that was loaded late.
  void set_local(int index, void* value);
  // Called on a fiber. The pointer lies above the stack, at the end of an aligned slot.
  [[gnu::always_inline]] static void* local() {
    const auto in_stack = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
    return *reinterpret_cast<void**>((in_stack | (kSlotBytes - 1)) + 1 - kLocalBytes);
  }

 private:
  // What the stack leaves of a slot is the guard.
  static constexpr size_t kSlotBytes = 2 * kKernelBytes;
  static constexpr size_t kLocalBytes = alignof(std::max_align_t);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace emulator
