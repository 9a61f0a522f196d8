// Where the library's kernels run: on one card, on the emulator, or nowhere.
#pragma once

#include <atomic>

#include "common/runtime/planning_device.h"
#include "library/call.h"

namespace stepgemm::library {

// An H100 SXM's, for where there is no card to ask.
constexpr int kUsualSmCount = 132;

inline std::atomic<void (*)(double seconds)> emulator_hook = nullptr;

class Backend;
struct CallPlan;

// Where a call runs, as the thread's context and the stream are now.
struct Target {
  Backend* backend = nullptr;
  int context_sms = 0;      // all that a green context has. 0 means the whole card
  bool is_current = false;  // the thread has a context on that card
};

// This one only compiles. The caller owns the memory, so none of them is a whole Device.
class Backend : public PlanningDevice {
 public:
  using PlanningDevice::PlanningDevice;

  [[nodiscard]] virtual bool uses_cubins() const { return true; }

  // Checks that kernels can reach the call's tensors, and perhaps their values. Then it makes the
  // plan's first `launches` launches.
  virtual void run(const CallPlan& /*plan*/, int64_t /*launches*/, const Call& /*call*/,
                   const Target& /*target*/) {}
};

// The one that the call's options name. A backend is never destroyed, so calls may outlive main(),
// and a graph may hold its kernels.
Target target_of(const Call& call);

Backend& emulator_backend();

// It only compiles, for a card of so many SMs.
Backend& compiling_backend(int sm_count);

// The options' card, or else the current one, or else that which holds `data`. It throws if that is
// no usable Hopper.
Target card_target(const Options& options, const void* data);

// The same, but without a backend in that case.
Target find_card_target(const Options& options);

}  // namespace stepgemm::library
