#include "common/emulator/from_ptx/context.h"

#include <algorithm>
#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/from_ptx/module.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/wgmma.h"

namespace emulator::from_ptx {
namespace {

constexpr size_t kMostCalls = 256;
constexpr int64_t kStepNanoseconds = 4;

// Below a block's first address lie those of negative indices, and not another block's.
int rank_of(uint32_t address) {
  return static_cast<int>((address + (1U << (kRankShift - 1))) >> kRankShift);
}

}  // namespace

Context::Context(Thread& own_thread, const Kernel& own_kernel)
    : thread(own_thread), kernel(own_kernel), local_memory_(kernel.local_bytes() / sizeof(Line)) {
  thread.locals = {reinterpret_cast<uintptr_t>(local_memory_.data()), kernel.local_bytes()};
}

void Context::call(const Routine& callee, const FrameUse& before, const FrameUse& after) {
  if (register_files_.size() == kMostCalls ||
      frame_end_ + callee.frame_bytes > thread.locals.size) {
    fail(thread, rules::kTrap, "This call overflows the thread's stack.");
  }
  const auto caller = std::tuple(registers_, first_, next_, end_, frame_, frame_end_);
  std::byte* const frame = to_generic(Space::kLocal, frame_end_);
  std::fill_n(frame, callee.frame_bytes, std::byte{kUninitializedByte});
  if (before) before(frame);
  frame_ = std::exchange(frame_end_, frame_end_ + callee.frame_bytes);
  registers_ = register_files_.emplace_back(callee.registers).data();
  for (const auto& [slot, value] : callee.preloads) set(slot, value(*this));

  first_ = next_ = callee.code.data();
  end_ = first_ + callee.code.size();
  while (next_ != end_) {
    const Instruction& instruction = *next_++;
    if (instruction.is_global && thread.cluster->grid.keeps_step) thread.sleep(State::kAtGlobal);
    if (((registers_[instruction.guard].bits & 1) != 0) == instruction.skipped_if) continue;
    thread.site = &instruction;
    thread.instruction = instruction.name.c_str();
    instruction.action(*this);
  }

  register_files_.pop_back();
  std::tie(registers_, first_, next_, end_, frame_, frame_end_) = caller;
  if (has_exited_) return leave_routine();
  if (after) after(frame);
}

// Only a loop can make a kernel endless, so work is counted here.
void Context::jump(size_t target) {
  const Instruction* const from = std::exchange(next_, first_ + target);
  if (next_ < from) thread.spend(kStepNanoseconds * (from - next_));
}

void Context::exit() {
  has_exited_ = true;
  leave_routine();
}

void Context::need(Register& value) {
  if (value.tag == Register::kLoading) {
    thread.finish_loads();
  } else if (const Time wgmma = value.tag - Register::kWgmmaResult; wgmma > thread.warp->awaited) {
    fail_in_flight(thread, *std::ranges::find(thread.accumulators, wgmma, &Accumulator::wgmma),
                   false);
  }
  value.tag = Register::kReady;
}

std::byte* Context::to_generic(Space space, uint64_t address) const {
  const auto at = [&](uintptr_t start) { return reinterpret_cast<std::byte*>(start + address); };
  switch (space) {
    case Space::kLocal:
      return at(thread.locals.begin);
    case Space::kConst:
      return at(thread.cluster->grid.image.begin);
    case Space::kParam:
      return at(thread.cluster->grid.parameters.begin);
    case Space::kShared:
    case Space::kSharedCluster: {
      const int rank = rank_of(static_cast<uint32_t>(address));
      const bool is_own = rank == thread.block->rank || (space == Space::kShared && rank == 0);
      if (!is_own && (space == Space::kShared || rank >= thread.cluster->grid.cluster_blocks)) {
        fail(thread, rules::kSharedBounds,
             fmt::format("{:#x} is no address in the shared memory of this {}.",
                         static_cast<uint32_t>(address),
                         space == Space::kShared ? "block" : "cluster"));
      }
      const Block& block = is_own ? *thread.block : block_of_rank(thread, rank);
      return block.shared.data() +
             static_cast<int32_t>(address - (rank << kRankShift) - kSharedStart);
    }
    default:
      return at(0);
  }
}

uint64_t Context::from_generic(Space space, uint64_t pointer) const {
  if (space != Space::kShared && space != Space::kSharedCluster) {
    return pointer - reinterpret_cast<uintptr_t>(to_generic(space, 0));
  }
  const auto* place = reinterpret_cast<const void*>(pointer);
  const Block& block = block_holding(thread, place);
  // A pointer to other memory is a fault only where the result is used.
  if (!block.shared.is_near(place)) return ~0U >> 1;
  return static_cast<uint32_t>((block.rank << kRankShift) + kSharedStart +
                               block.shared.offset_of(place));
}

bool Context::is_in(Space space, const void* pointer) const {
  const Grid& grid = thread.cluster->grid;
  switch (space) {
    case Space::kLocal:
      return thread.locals.holds(pointer);
    case Space::kConst:
      return grid.image.holds(pointer);
    case Space::kParam:
      return grid.parameters.holds(pointer);
    case Space::kShared:
      return thread.block->shared.is_near(pointer);
    case Space::kSharedCluster:
      return block_holding(thread, pointer).shared.is_near(pointer);
    default:
      return !is_in(Space::kLocal, pointer) && !is_in(Space::kConst, pointer) &&
             !is_in(Space::kSharedCluster, pointer);
  }
}

void Context::access(Space space, const std::byte* pointer, size_t bytes, Use use,
                     Strength strength) {
  if (thread.locals.holds(pointer, bytes) &&
      from_generic(Space::kLocal, reinterpret_cast<uintptr_t>(pointer)) < frame_end_) {
    return check_alignment(thread, pointer, bytes);
  }
  if (space >= Space::kLocal && !thread.cluster->grid.is_constant(pointer, bytes)) {
    fail(thread, rules::kArrayBounds,
         fmt::format("This reaches outside the {}.",
                     space == Space::kLocal ? "thread's own variables" : "kernel's constants"));
  }
  if (space == Space::kShared && !is_in(space, pointer)) shared_offset(thread, pointer, bytes);
  access_memory(thread, pointer, bytes, bytes, use, strength);
}

}  // namespace emulator::from_ptx
