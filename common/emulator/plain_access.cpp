// Every load and store that a kernel makes through a pointer arrives here. The kernel is compiled
// with -fsanitize=thread, which puts a call before each, and linked without the sanitizer's
// library, so that these definitions take its place.
#include "common/emulator/plain_access.h"

#include "common/emulator/fault.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/wgmma.h"

namespace emulator {
namespace {

bool is_in_buffer(const Grid& grid, const void* address, size_t bytes) {
  for (const AddressRange& buffer : grid.buffers) {
    if (buffer.holds(address, bytes)) return true;
  }
  return false;
}

[[noreturn]] void fail_misaligned(const Thread& thread, size_t bytes, size_t excess) {
  fail(thread, rules::kMisaligned,
       fmt::format("This moves {} bytes at once, at {} past a multiple of that.", bytes, excess));
}

[[gnu::noinline]] void check(Site site, const void* address, size_t bytes, size_t alignment,
                             bool writes) {
  on_current_thread(site, [&](Thread& thread) {
    if (thread.stack.holds(address)) return access_registers(thread, address, bytes, writes);
    if (const size_t excess = reinterpret_cast<uintptr_t>(address) & (alignment - 1)) {
      fail_misaligned(thread, alignment, excess);
    }
    Block& block = *thread.block;
    if (block.shared.is_near(address)) {
      access_shared(thread, block, shared_offset(thread, address, bytes), bytes,
                    thread.access(writes ? Access::kStore : Access::kLoad));
      count_access(thread, WarpRequests::Space::kShared, address, bytes, writes);
    } else if (writes || !thread.cluster->grid.program->image().holds(address, bytes)) {
      access_global(thread, address, bytes, writes);
      count_access(thread, WarpRequests::Space::kGlobal, address, bytes, writes);
    }
  });
}

[[gnu::always_inline]] inline void observe(const void* address, size_t bytes, size_t alignment,
                                           bool writes) {
  // Null while the loader runs a kernel's initializers.
  if (current_thread == nullptr) return;
  check(__builtin_return_address(0), address, bytes, alignment, writes);
}

}  // namespace

void access_global(const Thread& thread, const void* address, size_t bytes, bool writes) {
  const Grid& grid = thread.cluster->grid;
  if (!is_in_buffer(grid, address, bytes)) {
    fail(thread, rules::kGlobalBounds,
         fmt::format("This {} {} bytes at {}.", writes ? "writes" : "reads", bytes,
                     describe_stray(grid.buffers, address)));
  }
  if (writes && grid.dependent &&
      std::ranges::none_of(thread.block->dependency_waits,
                           [&](const Access& wait) { return thread.knows(wait); })) {
    fail(thread, rules::kDependency,
         "This writes global memory. The thread has not waited, nor synchronized with one of its "
         "block that has.");
  }
}

#define HOOKS_FOR_SIZE(bytes)                                                             \
  void __tsan_read##bytes(const void* address) { observe(address, bytes, bytes, false); } \
  void __tsan_write##bytes(const void* address) { observe(address, bytes, bytes, true); }

extern "C" {
void __tsan_init() {}
HOOKS_FOR_SIZE(1)
HOOKS_FOR_SIZE(2)
HOOKS_FOR_SIZE(4)
HOOKS_FOR_SIZE(8)
HOOKS_FOR_SIZE(16)
void __tsan_read_range(const void* address, size_t bytes) { observe(address, bytes, 1, false); }
void __tsan_write_range(const void* address, size_t bytes) { observe(address, bytes, 1, true); }
}

}  // namespace emulator
