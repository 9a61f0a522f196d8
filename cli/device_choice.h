// The options that choose where kernels run.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/emulator/counters.h"
#include "common/runtime/device.h"

namespace stepgemm {

struct DeviceChoice {
  // None means the GPU if there is a usable one, else the emulator.
  std::optional<DeviceKind> kind = std::nullopt;
  std::optional<int> sms = std::nullopt;
  // EmulatorOptions::schedule. Giving one chooses the emulator.
  std::optional<uint64_t> schedule = std::nullopt;
  // EmulatorOptions::counters. That chooses the emulator too.
  emulator::Counters* counters = nullptr;
};

// Throws InputError if the options contradict each other.
DeviceKind chosen_kind(const DeviceChoice& choice);

// Throws InputError if a GPU was asked for and there is none.
std::unique_ptr<Device> open_device(const DeviceChoice& choice);

// As --device spells it.
constexpr std::string_view to_string(DeviceKind kind) {
  return kind == DeviceKind::kGpu ? "gpu" : "emulator";
}

}  // namespace stepgemm
