#include "common/emulator/fibers.h"

#include <boost/context/fiber.hpp>
#include <utility>
#include <vector>

#include "common/emulator/mapping.h"

namespace emulator {
namespace {

namespace context = boost::context;

// Below each stack, so that an overflow traps. It is a multiple of every page size.
constexpr size_t kGuardBytes = size_t{64} << 10;
constexpr size_t kSlotBytes = kGuardBytes + Fibers::kStackBytes;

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
      : body(std::move(function)), stacks(count * kSlotBytes), fibers(count) {}

  std::function<void()> body;
  Mapping stacks;
  std::vector<AbandonedFiber> fibers;
  context::fiber scheduler;
};

Fibers::Fibers(int count, std::function<void()> body)
    : state_(std::make_unique<State>(count, std::move(body))) {
  for (int index = 0; index < count; ++index) {
    mprotect(state_->stacks.data() + index * kSlotBytes, kGuardBytes, PROT_NONE);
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

std::byte* Fibers::stack_top(int index) const {
  return state_->stacks.data() + (index + 1) * kSlotBytes;
}

}  // namespace emulator
