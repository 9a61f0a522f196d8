// The files of this folder stand in for CUDA's runtime and driver. `stepgemm emulate` compiles them
// against the user's toolkit and links them into the program. They translate its calls into those
// of this class, behind which is the emulator.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/emulator/geometry.h"
#include "common/emulator/global_memory.h"
#include "common/emulator/tensor_map.h"

namespace emulator {

// In the order of cudaMemoryType.
enum class Memory : uint8_t { kPageable, kPinned, kDevice, kManaged };

struct KernelFacts {
  int static_shared_bytes = 0;
  int local_bytes = 0;
  int registers = 0;
  int most_threads = 0;
  Extent cluster;
  // What cudaFuncSetAttribute can change.
  int most_dynamic_bytes = 0;
  bool allows_large_clusters = false;
};

struct LaunchCall {
  const char* kernel;
  Geometry geometry;
  size_t shared_bytes;
  void* const* arguments;
  bool is_dependent = false;
  bool is_cooperative = false;
};

// Whatever goes wrong in a call ends the program, with a report that names the call's line.
class Card {
 public:
  static constexpr size_t kMemoryBytes = size_t{80} << 30;

  virtual ~Card() = default;

  // `log` is all that the compiler has said.
  virtual void load(const char* ptx, const char* log) = 0;
  [[nodiscard]] virtual int sm_count() const = 0;

  // Null if there is no room.
  virtual void* allocate(size_t bytes, Memory memory) = 0;
  virtual void pin(void* begin, size_t bytes) = 0;
  virtual void release(void* begin, bool is_pinned) = 0;
  virtual Memory memory_at(const void* address) = 0;
  virtual AddressRange variable(const char* name) = 0;
  // Each side that the caller says is on the device must be.
  virtual void copy(void* to, const void* from, size_t bytes, bool to_device, bool from_device) = 0;
  virtual void fill(void* to, int byte, size_t bytes) = 0;

  virtual void encode(const Tensor& tensor, void* map) = 0;
  virtual KernelFacts& facts(const char* kernel) = 0;
  virtual int resident_blocks(const char* kernel, int threads, size_t shared_bytes) = 0;
  virtual void launch(const LaunchCall& call) = 0;
  virtual void synchronize() = 0;

  // For a call that CUDA would refuse, and for one that is not modelled.
  [[noreturn]] virtual void reject(const char* why) = 0;
  [[noreturn]] virtual void refuse(const char* what) = 0;
};

}  // namespace emulator

// The stepgemm program defines it.
extern "C" [[gnu::weak, gnu::visibility("default")]] emulator::Card* stepgemm_card();
