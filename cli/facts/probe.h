// Asks a device function: a kernel of probes/ calls it on the emulator, and writes down the
// answers.
#pragma once

#include <string>
#include <vector>

#include "cli/facts/topics.h"
#include "common/emulator/counters.h"
#include "common/runtime/device.h"

namespace stepgemm::facts {

// Throws InputError if an answer with so many entries is too long.
void require_listable(int64_t entries);

// The kernel's first parameter is an array of records, each a struct of ints.
struct Records {
  // Throws InputError if they are too many to list.
  Records(std::vector<std::string> names, int64_t at_most);

  std::vector<std::string> fields;
  int64_t most;
};

class Probe {
 public:
  explicit Probe(const std::string& name, Constants constants = {}, int sm_count = 1);

  // Of the first block of the last run.
  [[nodiscard]] const emulator::BlockCounters& counters() const { return counters_.front(); }

  // A copy that the kernel can read, for as long as the probe lives.
  template <typename Value>
  const void* input(const std::vector<Value>& values) {
    const size_t bytes = values.size() * sizeof(Value);
    void* const copy = inputs_.emplace_back(device_->allocate(bytes)).get();
    device_->upload(copy, values.data(), bytes);
    return copy;
  }

  // An object for each record that the kernel wrote. `launch` lacks the kernel and first argument.
  Json run(const Records& records, Launch launch);

 private:
  KernelSource source_;
  emulator::Counters counters_;
  std::unique_ptr<Device> device_;
  std::vector<Buffer> inputs_;
};

}  // namespace stepgemm::facts
