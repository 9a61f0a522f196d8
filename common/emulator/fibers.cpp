#include "common/emulator/fibers.h"

#include <boost/context/fiber.hpp>
#include <utility>
#include <vector>

#include "common/emulator/mapping.h"

namespace emulator {
namespace {

namespace context = boost::context;

struct GivenStack {
  context::stack_context stack;

  [[nodiscard]] context::stack_context allocate() const { return stack; }
  void deallocate(context::stack_context& /*stack*/) const noexcept {}
};

}  // namespace

struct Fibers::State {
  // Boost would unwind a fiber that it destroys, and a kernel's code cannot be unwound.
  union AbandonedFiber {
    AbandonedFiber() : fiber() {}
    ~AbandonedFiber() {}
    context::fiber fiber;
  };

  State(int count, std::function<void()> function)
      : body(std::move(function)), stacks((count + 1) * kSlotBytes), fibers(count) {}

  [[nodiscard]] std::byte* slot(int index) const {
    const size_t padding = -reinterpret_cast<uintptr_t>(stacks.data()) % kSlotBytes;
    return stacks.data() + padding + index * kSlotBytes;
  }

  std::function<void()> body;
  Mapping stacks;
  std::vector<AbandonedFiber> fibers;
  context::fiber scheduler;
};

Fibers::Fibers(int count, std::function<void()> body, bool is_guarded)
    : state_(std::make_unique<State>(count, std::move(body))) {
  for (int index = 0; index < count; ++index) {
    if (is_guarded) mprotect(state_->slot(index), kSlotBytes - kStackBytes, PROT_NONE);
    GivenStack given;
    given.stack.sp = stack_top(index);
    given.stack.size = kStackBytes;
    state_->fibers[index].fiber = context::fiber(
        std::allocator_arg, given, [this](context::fiber&& scheduler) -> context::fiber {
          state_->scheduler = std::move(scheduler);
          while (true) {
            state_->body();
            suspend();
          }
        });
  }
}

Fibers::~Fibers() = default;

void Fibers::resume(int index) {
  context::fiber& fiber = state_->fibers[index].fiber;
  fiber = std::move(fiber).resume();
}

void Fibers::suspend() { state_->scheduler = std::move(state_->scheduler).resume(); }

std::byte* Fibers::stack_top(int index) const { return state_->slot(index + 1) - kLocalBytes; }

void Fibers::set_local(int index, void* value) {
  *reinterpret_cast<void**>(stack_top(index)) = value;
}

}  // namespace emulator
