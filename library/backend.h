// Where the library's kernels run: on one card, on the emulator, or nowhere.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <tuple>

#include "common/runtime/memo.h"
#include "common/runtime/planning_device.h"
#include "library/recording.h"

namespace stepgemm::library {

// An H100 SXM's, for where there is no card to ask.
constexpr int kUsualSmCount = 132;

// The caller owns the memory, so to a step's plan it is a device that only compiles and makes maps.
class Backend : public CompilingDevice {
 public:
  explicit Backend(int sm_count = kUsualSmCount) : CompilingDevice(sm_count) {}

  // A kernel is compiled and loaded once, and stays until the process ends: a graph may hold it.
  std::shared_ptr<const Kernel> compile(const KernelSource& source) final {
    return kernels_.get({source.file, source.entry, source.constants, source.exports},
                        [&] { return load(source); });
  }

  // The SMs that launches in this stream can have, or 0 for all.
  [[nodiscard]] virtual int sms_for(void* /*stream*/) const { return 0; }

  // Checks that kernels can reach the call's tensors, and perhaps their values, and then launches.
  virtual void run(std::span<const Recording> launches, const Call& call,
                   const Addresses& addresses) = 0;

 private:
  using Key = std::tuple<std::string, std::string, Constants, std::vector<std::string>>;

  virtual std::shared_ptr<const Kernel> load(const KernelSource& source) = 0;

  Memo<Key, std::shared_ptr<const Kernel>> kernels_;
};

// The one that the call's options name. A backend is never destroyed, so calls may outlive main().
Backend& backend_for(const Call& call);

Backend& emulator_backend();

// It only compiles, for a card of so many SMs.
Backend& compiling_backend(int sm_count);

// For the number of a card, or else for the current one, where `data` lies if there is none. Throws
// std::runtime_error if it is no usable Hopper.
Backend& card_backend(int device, const void* data);

// Null if it is no usable Hopper.
Backend* find_card_backend(int device);

}  // namespace stepgemm::library
