#include "common/emulator/patience.h"

#include <cmath>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

constexpr double kNanosecondsPerSecond = 1e9;

// A generous guess at a cluster's share of a launch. A GEMM whose three matrices have B bytes in
// all takes at most (B / 3)^1.5 multiplications.
double seconds_for_buffers(const Grid& grid) {
  constexpr double kSecondsForEachProduct = 50e-9;
  double bytes = 0;
  for (const AddressRange& buffer : grid.buffers) bytes += static_cast<double>(buffer.size);
  return std::pow(bytes / 3, 1.5) * kSecondsForEachProduct / static_cast<double>(grid.clusters());
}

int64_t nanoseconds(double seconds) {
  constexpr double kForEver = 1e9;
  return static_cast<int64_t>(std::min(seconds, kForEver) * kNanosecondsPerSecond);
}

}  // namespace

Patience::Patience(const Grid& grid)
    : for_work(nanoseconds(grid.patience_seconds + seconds_for_buffers(grid))),
      for_polling(nanoseconds(grid.patience_seconds)) {}

void Patience::refuel(const Thread& thread) {
  ++portions;
  idle += kPortion - fuel;
  fuel = kPortion;
  if (thread.cluster->grid.is_stopped) throw Stopped();
  if (idle > for_work) fail_endless(thread);
}

void fail_endless(const Thread& thread) {
  thread.cluster->grid.is_endless = true;
  for (const Thread& other : thread.cluster->threads) {
    if (other.state != State::kPolling) continue;
    fail(other, rules::kSpin, "This reads the same value again and again, while others go round.");
  }
  fail(thread, rules::kEndlessLoop, "The thread was stopped here.");
}

}  // namespace emulator
