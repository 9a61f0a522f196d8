#include "common/emulator/watchdog.h"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "common/emulator/fault.h"
#include "common/emulator/subprocess.h"

namespace emulator {
namespace {

// Debuggers pass this one on in silence.
constexpr int kTimerSignal = SIGVTALRM;
constexpr size_t kSignalStackBytes = size_t{64} << 10;

constexpr timespec kTick = {0, 10'000'000};
constexpr double kTicksPerSecond = 1e9 / kTick.tv_nsec;

constinit thread_local volatile sig_atomic_t ticks_allowed = 0;
constinit thread_local volatile sig_atomic_t ticks_left = 0;
std::array<struct sigaction, NSIG> previous_actions;

const char* interrupted_code(const ucontext_t& context) {
#if defined(__x86_64__)
  return reinterpret_cast<const char*>(context.uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return reinterpret_cast<const char*>(context.uc_mcontext.pc);
#else
#error "the emulator runs on x86-64 and on 64-bit Arm"
#endif
}

// The kernel's own code holds no lock and owns nothing, so its fiber can be left at any point.
void on_signal(int signal, siginfo_t* /*info*/, void* context) {
  Thread* thread = current_thread;
  const char* code = interrupted_code(*static_cast<ucontext_t*>(context));
  if (signal == kTimerSignal && ticks_left > 0) {
    ticks_left = ticks_left - 1;
    return;
  }
  if (thread != nullptr && thread->cluster->grid.program->image().holds(code)) {
    thread->site = code + 1;  // as a return address would be
    thread->cluster->signal = signal;
    thread->cluster->fibers.suspend();
  }
  // Not the kernel's doing. The instruction will trap again, as it would have without us.
  if (signal != kTimerSignal) sigaction(signal, &previous_actions.at(signal), nullptr);
}

void install_handlers() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : {kTimerSignal, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    sigaction(signal, &action, &previous_actions.at(signal));
  }
}

}  // namespace

Watchdog::Watchdog() : signal_stack_(kSignalStackBytes) {
  static std::once_flag once;
  std::call_once(once, install_handlers);
  const stack_t stack = {
      .ss_sp = signal_stack_.data(), .ss_flags = 0, .ss_size = kSignalStackBytes};
  sigaltstack(&stack, &previous_stack_);

  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTimerSignal;
  event._sigev_un._tid = gettid();
  has_timer_ = !is_debugged() && timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
}

Watchdog::~Watchdog() {
  if (has_timer_) timer_delete(timer_);
  sigaltstack(&previous_stack_, nullptr);
}

void Watchdog::allow(double seconds) {
  constexpr double kMostTicks = std::numeric_limits<sig_atomic_t>::max();
  ticks_allowed = static_cast<sig_atomic_t>(std::clamp(seconds * kTicksPerSecond, 1.0, kMostTicks));
  note_progress();
  const itimerspec times = {.it_interval = kTick, .it_value = kTick};
  if (has_timer_) timer_settime(timer_, 0, &times, nullptr);
}

void Watchdog::note_progress() { ticks_left = ticks_allowed; }

void Watchdog::check(const Thread& thread) {
  const int signal = thread.cluster->signal;
  if (signal == SIGFPE) fail(thread, rules::kTrap, "This divides an integer by zero.");
  if (signal != 0 && signal != kTimerSignal) {
    fail(
        thread, rules::kTrap,
        fmt::format("This crashed. A thread has {} KiB for its variables, and an index into one of "
                    "them must stay inside it.",
                    Fibers::kStackBytes >> 10));
  }
  if (signal != 0 || ticks_left == 0)
    fail(thread, rules::kEndlessLoop, "The thread was stopped here.");
}

}  // namespace emulator
