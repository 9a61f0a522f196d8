// Stops a kernel that traps, or that stays in a loop which never calls the emulator.
#pragma once

#include <atomic>
#include <csignal>
#include <ctime>
#include <vector>

#include "common/emulator/machine.h"

namespace emulator {

// Watches the thread of the host that constructs it.
class Watchdog {
 public:
  Watchdog(const Grid& grid, const Patience& patience);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // Null while the scheduler itself runs.
  void set_running(Thread* thread) { running_.store(thread, std::memory_order_relaxed); }

  // For a thread that a signal has stopped.
  [[noreturn]] static void report(const Thread& thread);

  // The handler that must be installed while any watchdog exists.
  static void on_signal(int signal, siginfo_t* info, void* context);

 private:
  // Says whether any time is left.
  bool tick();

  const Grid& grid_;
  const Patience& patience_;
  std::atomic<Thread*> running_ = nullptr;
  // The work that was counted at the last tick, and the ticks since it last changed.
  std::pair<int64_t, int64_t> work_;
  int silent_ticks_ = 0;
  std::vector<char> signal_stack_;
  sigset_t previous_mask_ = {};
  stack_t previous_stack_ = {};
  timer_t timer_ = {};
  bool has_timer_ = false;
};

}  // namespace emulator
