// What a step needs from the machine that runs it: a Hopper GPU, or the emulator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "common/runtime/kernel.h"

namespace stepgemm {

enum class DeviceKind : uint8_t { kGpu, kEmulator };

// What kernels may do with a buffer. Only the emulator can hold them to it.
enum class Permission : uint8_t { kRead, kReadAndWrite };

// Device memory, aligned to 256 bytes and freed with its last owner, which must precede its device.
using Buffer = std::shared_ptr<std::byte>;

// As much of a device as planning a launch takes. It neither allocates nor launches.
class Planner {
 public:
  virtual ~Planner() = default;

  // The SMs that a persistent kernel may use.
  [[nodiscard]] virtual int sm_count() const = 0;

  // Throws KernelFault if TMA cannot copy such boxes.
  virtual TensorMap tensor_map(const TensorMapSpec& spec) = 0;
  // Points the map that was made from `spec` at other data. A device may know a quicker way.
  virtual void move_tensor_map(TensorMap& map, const TensorMapSpec& spec, const void* data) {
    TensorMapSpec moved = spec;
    moved.data = data;
    map = tensor_map(moved);
  }

  // Compiles the kernel, or finds it in the cache. Throws InputError with the compiler's messages.
  // Several threads may call it at once.
  virtual std::shared_ptr<const Kernel> compile(const KernelSource& source) = 0;
};

class Device : public Planner {
 public:
  [[nodiscard]] virtual DeviceKind kind() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual size_t free_bytes() const = 0;

  // Throws InputError if the memory does not suffice.
  virtual Buffer allocate(size_t bytes) = 0;
  // Lets kernels touch memory that the caller owns, while the result lives. Such ranges may
  // overlap. Only the emulator needs to know, and several threads may tell it at once.
  virtual Buffer borrow(const void* begin, size_t /*bytes*/, Permission /*permission*/) {
    return {Buffer(), static_cast<std::byte*>(const_cast<void*>(begin))};
  }
  // Says that kernels may touch only these bytes of their buffer, and how.
  virtual void confine(const void* /*begin*/, size_t /*bytes*/, Permission /*permission*/) {}
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  virtual void download(void* to, const void* from, size_t bytes) = 0;
  virtual void fill(void* to, uint8_t byte, size_t bytes) = 0;

  // The kernel may still be running when launch returns. Either call may throw KernelFault.
  virtual void launch(const Launch& launch) = 0;
  virtual void synchronize() = 0;
};

}  // namespace stepgemm
