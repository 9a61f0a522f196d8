#include "common/emulator/from_cpp/accumulators.h"

#include <algorithm>
#include <utility>

#include "common/emulator/fault.h"
#include "common/emulator/wgmma.h"

namespace emulator {
namespace {

// The thread's watched words that these bytes lie in, as [first, last).
std::pair<size_t, size_t> watched_words(const Thread& thread, const void* address, size_t bytes) {
  const size_t depth =
      thread.stack.begin + thread.stack.size - reinterpret_cast<uintptr_t>(address);
  return {(depth - std::min(bytes, depth)) / sizeof(float),
          std::min((depth + sizeof(float) - 1) / sizeof(float), Thread::kWatchedWords)};
}

}  // namespace

void claim_accumulator(Thread& thread, const float* accumulator, int n) {
  const AddressRange registers = {reinterpret_cast<uintptr_t>(accumulator), n / 2 * sizeof(float)};
  if (!thread.stack.holds(accumulator, registers.size)) {
    fail(thread, rules::kOperand, "An accumulator must be a local variable, to be in registers.");
  }
  for (auto [word, end] = watched_words(thread, accumulator, registers.size); word < end; ++word) {
    if (thread.has_fenced_wgmma && thread.used_since_fence[word]) {
      fail(thread, rules::kWgmmaFence,
           "This accumulator was read or written since the last fence.");
    }
  }
  std::erase_if(thread.accumulators, [&](const Accumulator& older) {
    return older.registers.begin == registers.begin && older.registers.size == registers.size;
  });
  thread.accumulators.push_back({registers, thread.warp->wgmmas + 1, thread.site});
}

void access_registers(Thread& thread, const void* address, size_t bytes, bool writes) {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  for (const Accumulator& held : thread.accumulators) {
    if (begin < held.registers.begin + held.registers.size &&
        begin + bytes > held.registers.begin) {
      fail_in_flight(thread, held, writes);
    }
  }
  for (auto [word, end] = watched_words(thread, address, bytes); word < end; ++word) {
    thread.used_since_fence[word] = true;
  }
}

}  // namespace emulator
