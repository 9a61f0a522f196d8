#include "common/emulator/from_cpp/access_hooks.h"

#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/from_cpp/accumulators.h"
#include "common/emulator/memory.h"

namespace emulator {
namespace {

// What GCC tells its sanitizer about an array's subscript.
struct BoundsCheck {
  struct Type {
    uint16_t kind;
    uint16_t info;
    char name;  // and the rest of its characters
  };

  const char* file;
  uint32_t line;
  uint32_t column;
  const Type* array;
};

// Arithmetic is invisible here. A thread that multiplies with wgmma needs a loaded value for its
// accumulator, though, so a load counts as unfinished until that is read, or anything is stored.
void follow_loads(Thread& thread, const void* address, bool is_local, bool writes) {
  if (is_local != writes) {
    thread.finish_loads();
  } else if (!writes && thread.has_fenced_wgmma && thread.block->shared.is_near(address)) {
    thread.begin_load(address);
  }
}

[[gnu::noinline]] void check(Site site, const void* address, size_t bytes, size_t alignment,
                             bool writes, Strength strength = Strength::kWeak) {
  on_current_thread(site, [&](Thread& thread) {
    // The copy of a struct announces its store, then its load, and only then does both.
    if (writes) thread.settle_stores();
    const bool is_local = thread.stack.holds(address, bytes);
    follow_loads(thread, address, is_local, writes);
    if (is_local) {
      thread.spend(kAccessNanoseconds);
      access_registers(thread, address, bytes, writes);
    } else {
      access_memory(thread, address, bytes, alignment, writes ? Use::kStore : Use::kLoad, strength);
    }
  });
}

// A small, aligned load from an input, which is nearly all that a naive kernel does.
[[gnu::always_inline]] inline bool needs_no_check(const void* address, size_t bytes) {
  if (bytes >= kChunkBytes || reinterpret_cast<uintptr_t>(address) % bytes != 0) return false;
  const Thread& thread = current_thread();
  for (const AddressRange& buffer : thread.freely_readable) {
    if (buffer.holds(address, bytes)) return (*thread.fuel -= kFreeLoadNanoseconds) >= 0;
  }
  return false;
}

[[gnu::always_inline]] inline void announce(const void* address, size_t bytes, size_t alignment,
                                            bool writes, Strength strength = Strength::kWeak) {
  if (!writes && bytes == alignment && strength == Strength::kWeak &&
      needs_no_check(address, bytes)) {
    return;
  }
  if (bytes > 0) check(__builtin_return_address(0), address, bytes, alignment, writes, strength);
}

}  // namespace

#define DEFINE_HOOKS(bytes)                                                            \
  void on_read##bytes(const void* address) { announce(address, bytes, bytes, false); } \
  void on_write##bytes(const void* address) { announce(address, bytes, bytes, true); } \
  void on_volatile_read##bytes(const void* address) {                                  \
    announce(address, bytes, bytes, false, Strength::kVolatile);                       \
  }                                                                                    \
  void on_volatile_write##bytes(const void* address) {                                 \
    announce(address, bytes, bytes, true, Strength::kVolatile);                        \
  }
FOR_EACH_ACCESS_SIZE(DEFINE_HOOKS)

void on_read_range(const void* address, size_t bytes) { announce(address, bytes, 1, false); }
void on_write_range(const void* address, size_t bytes) { announce(address, bytes, 1, true); }

void* checked_move(void* to, const void* from, size_t bytes) {
  announce(from, bytes, 1, false);
  announce(to, bytes, 1, true);
  return std::memmove(to, from, bytes);
}

void* checked_set(void* to, int byte, size_t bytes) {
  announce(to, bytes, 1, true);
  return std::memset(to, byte, bytes);
}

void on_bad_index(const void* data, uintptr_t index) {
  const auto* check = static_cast<const BoundsCheck*>(data);
  on_current_thread(__builtin_return_address(0), [&](const Thread& thread) {
    fail(thread, rules::kArrayBounds,
         fmt::format("This uses index {} in an array of type {}.", static_cast<int>(index),
                     &check->array->name));
  });
}

}  // namespace emulator
