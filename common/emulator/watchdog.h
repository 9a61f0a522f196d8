// Stops a kernel that traps or does not end, even in a loop that never calls the emulator.
#pragma once

#include <csignal>
#include <ctime>
#include <vector>

#include "common/emulator/machine.h"

namespace emulator {

// Watches the thread of the host that constructs it.
class Watchdog {
 public:
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // From now on, the thread may use this much processor time. Under a debugger it has no limit.
  void allow(double seconds);
  // Grants that time afresh.
  static void note_progress();

  // Throws KernelFault if the time is up, or if a signal stopped `thread`, which has just run.
  static void check(const Thread& thread);

 private:
  std::vector<char> signal_stack_;
  stack_t previous_stack_ = {};
  timer_t timer_ = {};
  bool has_timer_ = false;
};

}  // namespace emulator
