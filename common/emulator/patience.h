// Tells an endless loop from a long one by counting work, so that the verdict never depends on the
// host's speed. Work is counted in the nanoseconds that it roughly takes to emulate.
#pragma once

#include <cstdint>

namespace emulator {

struct Grid;
struct Thread;

constexpr int64_t kFreeLoadNanoseconds = 4;
constexpr int64_t kAccessNanoseconds = 20;
constexpr int64_t kInstructionNanoseconds = 200;

// Of one thread of the host.
struct Patience {
  explicit Patience(const Grid& grid);

  // For a cluster that starts.
  void renew() {
    fuel = kPortion;
    idle = vain_polls = 0;
  }
  // When `fuel` has run out. Throws if the thread has had enough, or the launch is to stop.
  void refuel(const Thread& thread);

  static constexpr int64_t kPortion = 1'000'000;

  int64_t fuel = kPortion;
  int64_t portions = 0;  // so far
  // Work since a thread last ended or got further into a buffer, and the most that is allowed.
  int64_t idle = 0;
  int64_t for_work;
  // The same of polls that found nothing new.
  int64_t vain_polls = 0;
  int64_t for_polling;
};

[[noreturn]] void fail_endless(const Thread& thread);

}  // namespace emulator
