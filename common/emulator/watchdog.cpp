#include "common/emulator/watchdog.h"

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <utility>

#include "common/emulator/fault.h"
#include "common/emulator/signals.h"

namespace emulator {
namespace {

constexpr size_t kSignalStackBytes = size_t{64} << 10;

constexpr timespec kTick = {0, 10'000'000};
constexpr double kTicksPerSecond = 1e9 / kTick.tv_nsec;

// Leads to the calling thread's watchdog. In a shared library, a thread's first use of a
// thread_local allocates memory, which a signal handler must not.
pthread_key_t watchdog_key() {
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, nullptr);
    return created;
  }();
  return key;
}

const char* interrupted_code(const ucontext_t& context) {
#if defined(__x86_64__)
  return reinterpret_cast<const char*>(context.uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return reinterpret_cast<const char*>(context.uc_mcontext.pc);
#else
#error "the emulator runs on x86-64 and on 64-bit Arm"
#endif
}

}  // namespace

Watchdog::Watchdog(const Grid& grid, const Patience& patience)
    : grid_(grid), patience_(patience), signal_stack_(kSignalStackBytes) {
  pthread_setspecific(watchdog_key(), this);
  const stack_t stack = {
      .ss_sp = signal_stack_.data(), .ss_flags = 0, .ss_size = kSignalStackBytes};
  sigaltstack(&stack, &previous_stack_);
  // Servers block all signals in most of their threads.
  sigset_t needed;
  sigemptyset(&needed);
  for (const int signal : kSignals) sigaddset(&needed, signal);
  pthread_sigmask(SIG_UNBLOCK, &needed, &previous_mask_);

  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTimerSignal;
  event.sigev_value.sival_ptr = this;
  event._sigev_un._tid = gettid();
  has_timer_ = !grid.is_debugged && timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  const itimerspec times = {.it_interval = kTick, .it_value = kTick};
  if (has_timer_) timer_settime(timer_, 0, &times, nullptr);
}

Watchdog::~Watchdog() {
  if (has_timer_) timer_delete(timer_);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
  sigaltstack(&previous_stack_, nullptr);
  pthread_setspecific(watchdog_key(), nullptr);
}

bool Watchdog::tick() {
  const std::pair work(patience_.portions, patience_.fuel);
  if (running_ == nullptr || std::exchange(work_, work) != work) silent_ticks_ = 0;
  return ++silent_ticks_ <= grid_.patience_seconds * kTicksPerSecond && !grid_.is_stopped;
}

// The kernel's own code holds no lock and owns nothing, so its fiber can be left at any point.
void Watchdog::on_signal(int signal, siginfo_t* info, void* context) {
  auto* const self = static_cast<Watchdog*>(pthread_getspecific(watchdog_key()));
  const bool is_tick = info->si_code == SI_TIMER && info->si_value.sival_ptr == self;
  const bool is_trap = signal != kTimerSignal && info->si_code > 0;
  if (self == nullptr || !(is_tick || is_trap)) return Signals::pass_on(signal, info, context);
  if (is_tick && self->tick()) return;

  Thread* thread = self->running_;
  const char* code = interrupted_code(*static_cast<ucontext_t*>(context));
  const bool is_in_kernel = self->grid_.image.holds(code);
  // A kernel can also jump astray, or hand the emulator a pointer that no check expects.
  if (thread != nullptr && (is_in_kernel || is_trap)) {
    if (is_in_kernel) thread->site = code + 1;  // as a return address would be
    thread->cluster->signal = signal;
    thread->cluster->fibers.suspend();
  }
  if (is_trap) Signals::pass_on(signal, info, context);
}

void Watchdog::report(const Thread& thread) {
  const int signal = thread.cluster->signal;
  if (thread.cluster->grid.is_stopped) throw Stopped();
  if (signal == kTimerSignal) fail_endless(thread);
  if (signal == SIGFPE) fail(thread, rules::kTrap, "This divides an integer by zero.");
  fail(
      thread, rules::kTrap,
      fmt::format("This crashed. A thread has {} KiB for its variables and its calls, and an index "
                  "into one of its variables must stay inside it.",
                  Fibers::kKernelBytes >> 10));
}

}  // namespace emulator
