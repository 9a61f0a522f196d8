// A fiber for each CUDA thread of a cluster, all on one thread of the host.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace emulator {

class Fibers {
 public:
  static constexpr size_t kStackBytes = size_t{256} << 10;

  // Each fiber runs `body`, suspends, and runs it again when it is next resumed. A fiber is never
  // unwound, so what it holds on its stack while it is suspended must own nothing.
  Fibers(int count, std::function<void()> body);
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  // Returns when the fiber suspends.
  void resume(int index);
  // Called on a fiber.
  void suspend();

  // One past the highest byte of the fiber's stack.
  [[nodiscard]] std::byte* stack_top(int index) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace emulator
