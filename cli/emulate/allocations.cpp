#include "cli/emulate/allocations.h"

#include <sys/mman.h>

#include <algorithm>

#include "common/emulator/fault.h"

namespace stepgemm {

void Allocations::protect(int protection) const {
  for (const auto& [range, memory, mapping] : all_) {
    if (mapping && memory == Memory::kDevice) mprotect(mapping->data(), range.size, protection);
  }
}

std::shared_ptr<void> Allocations::open() {
  if (openings_++ == 0) protect(PROT_READ | PROT_WRITE);
  return {nullptr, [this](void* /*nothing*/) {
            if (--openings_ == 0) protect(PROT_NONE);
          }};
}

// It holds zeros, as a card's fresh memory does. Programs rely on that more often than they know.
void* Allocations::allocate(size_t bytes, Memory memory) {
  if (bytes > emulator::Card::kMemoryBytes) return nullptr;
  try {
    auto mapping = std::make_unique<emulator::Mapping>(bytes);
    void* const data = mapping->data();
    all_.push_back({{reinterpret_cast<uintptr_t>(data), bytes}, memory, std::move(mapping)});
    return data;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void Allocations::add(emulator::AddressRange range, Memory memory) {
  all_.push_back({range, memory, nullptr});
}

void Allocations::release(void* begin, bool is_pinned) {
  const auto released = std::erase_if(all_, [&](const Allocation& allocation) {
    return allocation.range.begin == reinterpret_cast<uintptr_t>(begin) &&
           (allocation.memory == Memory::kPinned) == is_pinned;
  });
  if (released > 0) return;
  emulator::fail(
      emulator::rules::kHostCall,
      "This frees what is not the start of an allocation of that kind, or was freed before.");
}

Allocations::Memory Allocations::memory_at(const void* address) const {
  const auto found = std::ranges::find_if(
      all_, [&](const Allocation& allocation) { return allocation.range.holds(address); });
  return found == all_.end() ? Memory::kPageable : found->memory;
}

void Allocations::check(const char* side, const void* begin, size_t bytes,
                        bool is_on_device) const {
  const auto holds_it = [&](const Allocation& allocation) {
    return allocation.range.holds(begin, bytes);
  };
  if (bytes == 0 || std::ranges::any_of(all_, holds_it)) return;
  if (!is_on_device && begin != nullptr && memory_at(begin) == Memory::kPageable) return;
  emulator::fail(
      emulator::rules::kHostCall,
      fmt::format("The {} is {} at {}, which is not inside one allocation{}.", side,
                  emulator::counted(static_cast<int64_t>(bytes), "byte"),
                  describe_place(buffers(), begin), is_on_device ? " on the device" : ""));
}

std::vector<emulator::GlobalBuffer> Allocations::buffers() const {
  std::vector<emulator::GlobalBuffer> buffers;
  for (const Allocation& allocation : all_) buffers.push_back({allocation.range});
  return buffers;
}

}  // namespace stepgemm
