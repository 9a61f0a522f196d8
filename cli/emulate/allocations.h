// The allocations of an emulated program. As on a card, its host code cannot touch device memory.
#pragma once

#include <memory>
#include <vector>

#include "common/emulator/mapping.h"
#include "common/emulator/stand_in/card.h"

namespace stepgemm {

// Its methods throw KernelFault for a call that CUDA would refuse.
class Allocations {
 public:
  using Memory = emulator::Memory;

  // Device memory can be reached while the result lives.
  [[nodiscard]] std::shared_ptr<void> open();

  void* allocate(size_t bytes, Memory memory);
  // For memory that belongs to somebody else.
  void add(emulator::AddressRange range, Memory memory);
  void release(void* begin, bool is_pinned);

  [[nodiscard]] Memory memory_at(const void* address) const;
  // `side` is "source" or "destination".
  void check(const char* side, const void* begin, size_t bytes, bool is_on_device) const;
  [[nodiscard]] std::vector<emulator::GlobalBuffer> buffers() const;

 private:
  struct Allocation {
    emulator::AddressRange range;
    Memory memory;
    std::unique_ptr<emulator::Mapping> mapping;
  };

  void protect(int protection) const;

  std::vector<Allocation> all_;
  int openings_ = 0;
};

}  // namespace stepgemm
