// The emulated card's memory: the buffers that a kernel may touch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/emulator/mapping.h"

namespace emulator {

// A card does not clear new memory. This is a NaN in every format, so a use of it shows.
constexpr int kUninitializedByte = 0xFF;

struct AddressRange {
  uintptr_t begin = 0;
  size_t size = 0;

  [[nodiscard]] bool holds(const void* address, size_t bytes = 1) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - begin;
    return offset < size && bytes <= size - offset;
  }
};

struct GlobalBuffer : AddressRange {
  // Of every so many bytes, a strided view has only the first.
  struct Stride {
    size_t bytes;
    size_t used;
  };

  bool is_writable = true;
  std::string name = {};             // if the user knows it by one
  std::vector<Stride> strides = {};  // each within the used part of the one before

  [[nodiscard]] bool owns(const void* address, size_t bytes = 1) const {
    if (!holds(address, bytes)) return false;
    uintptr_t offset = reinterpret_cast<uintptr_t>(address) - begin;
    for (const Stride& stride : strides) {
      offset %= stride.bytes;
      if (offset + bytes > stride.used) return false;
    }
    return true;
  }
};

class GlobalMemory {
 public:
  // Freed with its last owner. Throws std::bad_alloc.
  std::shared_ptr<std::byte> allocate(size_t bytes);

  // Makes memory that the caller owns a buffer, while the result has an owner.
  std::shared_ptr<std::byte> borrow(const void* begin, size_t bytes, bool is_writable);

  // Makes the rest of the buffer that holds these bytes out of bounds.
  void confine(const void* begin, size_t bytes, bool is_writable);

  // The buffers that exist now. Borrowed ones may overlap, so those that are writable come first.
  [[nodiscard]] std::vector<GlobalBuffer> buffers() const;

 private:
  struct Allocation {
    explicit Allocation(size_t bytes)
        : mapping(bytes), bounds{{reinterpret_cast<uintptr_t>(mapping.data()), bytes}} {}

    Mapping mapping;
    GlobalBuffer bounds;
  };

  mutable std::mutex mutex_;
  std::list<Allocation> allocations_;
  std::list<GlobalBuffer> borrowed_;
};

// The buffers of which no byte is writable.
std::vector<AddressRange> inputs_of(const std::vector<GlobalBuffer>& buffers);

// Where an address lies, in or near one of the buffers: "offset -4 of a buffer of 64 bytes".
std::string describe_place(const std::vector<GlobalBuffer>& buffers, const void* address);

}  // namespace emulator
