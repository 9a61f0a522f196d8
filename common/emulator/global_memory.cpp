#include "common/emulator/global_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace emulator {

std::shared_ptr<std::byte> GlobalMemory::allocate(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto allocation = allocations_.emplace(allocations_.end(), bytes);
  std::memset(allocation->mapping.data(), kUninitializedByte, bytes);
  return {allocation->mapping.data(), [this, allocation](std::byte* /*data*/) {
            const std::scoped_lock freeing(mutex_);
            allocations_.erase(allocation);
          }};
}

std::shared_ptr<std::byte> GlobalMemory::borrow(const void* begin, size_t bytes, bool is_writable) {
  std::unique_lock lock(mutex_);
  const auto range =
      borrowed_.insert(borrowed_.end(), {{reinterpret_cast<uintptr_t>(begin), bytes}, is_writable});
  lock.unlock();
  return {static_cast<std::byte*>(const_cast<void*>(begin)), [this, range](std::byte* /*data*/) {
            const std::scoped_lock returning(mutex_);
            borrowed_.erase(range);
          }};
}

void GlobalMemory::confine(const void* begin, size_t bytes, bool is_writable) {
  const std::scoped_lock lock(mutex_);
  for (Allocation& allocation : allocations_) {
    if (allocation.bounds.holds(begin, bytes)) {
      allocation.bounds = {{reinterpret_cast<uintptr_t>(begin), bytes}, is_writable};
    }
  }
}

std::vector<GlobalBuffer> GlobalMemory::buffers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<GlobalBuffer> all(borrowed_.begin(), borrowed_.end());
  for (const Allocation& allocation : allocations_) all.push_back(allocation.bounds);
  std::ranges::stable_partition(all, &GlobalBuffer::is_writable);
  return all;
}

std::vector<AddressRange> inputs_of(const std::vector<GlobalBuffer>& buffers) {
  std::vector<AddressRange> inputs;
  for (const GlobalBuffer& buffer : buffers) {
    const auto writes_it = [&](const GlobalBuffer& other) {
      return other.is_writable && other.begin < buffer.begin + buffer.size &&
             buffer.begin < other.begin + other.size;
    };
    if (std::ranges::none_of(buffers, writes_it)) inputs.push_back({buffer.begin, buffer.size});
  }
  return inputs;
}

std::string describe_place(const std::vector<GlobalBuffer>& buffers, const void* address) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  // Views may lie in each other's gaps.
  const auto distance = [&](const GlobalBuffer& buffer) {
    return std::pair(
        at < buffer.begin ? buffer.begin - at : at - std::min(at, buffer.begin + buffer.size),
        !buffer.owns(address));
  };
  const auto nearest = std::ranges::min_element(buffers, {}, distance);
  if (nearest == buffers.end() || distance(*nearest).first > Mapping::kGapBytes) {
    return address == nullptr ? "a null pointer" : "an address that is near no buffer";
  }
  const bool is_in_gap = nearest->holds(address) && !nearest->owns(address);
  return fmt::format("offset {} of {}{}a buffer of {} bytes{}",
                     static_cast<int64_t>(at - nearest->begin), nearest->name,
                     nearest->name.empty() ? "" : ", ", nearest->size,
                     is_in_gap ? ", in a gap that its strides leave" : "");
}

}  // namespace emulator
