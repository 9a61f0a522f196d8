#include "common/emulator/global_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace emulator {

std::shared_ptr<std::byte> GlobalMemory::allocate(size_t bytes) {
  // A card does not clear new memory. This is a NaN in every format, so a use of it shows.
  constexpr int kUninitialized = 0xFF;
  const std::scoped_lock lock(mutex_);
  const auto mapping = mappings_.emplace(mappings_.end(), bytes);
  std::memset(mapping->data(), kUninitialized, bytes);
  return {mapping->data(), [this, mapping](std::byte* /*data*/) {
            const std::scoped_lock freeing(mutex_);
            mappings_.erase(mapping);
          }};
}

std::vector<AddressRange> GlobalMemory::buffers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<AddressRange> ranges;
  for (const Mapping& mapping : mappings_) {
    ranges.push_back({reinterpret_cast<uintptr_t>(mapping.data()), mapping.size()});
  }
  return ranges;
}

std::string describe_stray(const std::vector<AddressRange>& buffers, const void* address) {
  for (const AddressRange& buffer : buffers) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - buffer.begin;
    if (offset + Mapping::kGapBytes < buffer.size + 2 * Mapping::kGapBytes) {
      return fmt::format("offset {} of a buffer of {} bytes", static_cast<int64_t>(offset),
                         buffer.size);
    }
  }
  return address == nullptr ? "a null pointer" : "an address that is near no buffer";
}

}  // namespace emulator
