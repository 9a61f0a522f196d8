// Memory with nothing next to it, so that a stray pointer cannot land in another buffer.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>

namespace emulator {

class Mapping {
 public:
  static constexpr size_t kGapBytes = size_t{4} << 20;

  // Zeroed, and aligned to a page. Throws std::bad_alloc.
  explicit Mapping(size_t bytes) : bytes_(bytes) {
    void* all = mmap(nullptr, bytes + 2 * kGapBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED) throw std::bad_alloc();
    data_ = static_cast<std::byte*>(all) + kGapBytes;
    if (mprotect(data_, bytes, PROT_READ | PROT_WRITE) != 0) {
      unmap();
      throw std::bad_alloc();
    }
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { unmap(); }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t size() const { return bytes_; }

  // Negative for an address below the start.
  [[nodiscard]] int64_t offset_of(const void* address) const {
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) -
                                reinterpret_cast<uintptr_t>(data_));
  }
  // Whether the address is inside, or in the gap on either side.
  [[nodiscard]] bool is_near(const void* address) const {
    return offset_of(address) + kGapBytes < bytes_ + 2 * kGapBytes;
  }

 private:
  void unmap() { munmap(data_ - kGapBytes, bytes_ + 2 * kGapBytes); }

  size_t bytes_;
  std::byte* data_ = nullptr;
};

}  // namespace emulator
