#include "common/emulator/memory.h"

#include "common/emulator/fault.h"
#include "common/emulator/ordering.h"
#include "common/emulator/shared_memory.h"

namespace emulator {
namespace {

[[noreturn, gnu::noinline]] void fail_outside(const Thread& thread, const Rule& rule,
                                              const void* address, size_t bytes, bool writes) {
  fail(thread, rule,
       fmt::format("This {} {} at {}.", writes ? "writes" : "reads",
                   counted(static_cast<int64_t>(bytes), "byte"),
                   describe_place(thread.cluster->grid.buffers, address)));
}

// Borrowed buffers may overlap, so any that holds the address may be the constant one.
bool is_constant_input(const Grid& grid, const void* address) {
  return std::ranges::any_of(grid.buffers, [&](const AddressRange& buffer) {
    const auto is_in_buffer = [&](const void* constant) { return buffer.holds(constant); };
    return buffer.holds(address) && std::ranges::any_of(grid.constant_inputs, is_in_buffer);
  });
}

[[gnu::noinline]] void check_dependency(const Thread& thread, const void* address, size_t bytes,
                                        bool writes) {
  const Grid& grid = thread.cluster->grid;
  if (thread.knows(thread.cluster->earlier_kernels, 1)) return;
  std::string_view what = "writes global memory";
  if (grid.earlier != nullptr) {
    if (!grid.earlier->conflicts(address, bytes, writes)) return;
    what = writes ? "writes what the kernel before uses" : "reads what the kernel before writes";
  } else if (!writes) {
    if (is_constant_input(grid, address)) return;
    what = "reads a buffer that the launch does not list as constant";
  }
  fail(
      thread, rules::kDependency,
      fmt::format("This {}. The thread has not waited, nor synchronized with one that has.", what));
}

// Whether accesses to the buffer go into the history.
bool is_recorded(Grid& grid, std::atomic<Watch>& watch, bool needs_record) {
  Watch before = watch.load(std::memory_order_relaxed);
  if (before == Watch::kRecorded) return true;
  if (!needs_record) {
    if (before == Watch::kUntouched) watch.compare_exchange_strong(before, Watch::kOnlyRead);
    return before == Watch::kRecorded;
  }
  if (watch.exchange(Watch::kRecorded) != Watch::kOnlyRead) return true;
  grid.is_stopped = true;
  throw Stopped();
}

// Lets other threads go first where a strong access needs that, and follows its flag.
void synchronize(Thread& thread, Flag& flag, const void* address, size_t bytes, Use use,
                 bool keeps_step) {
  thread.settle_stores();
  if (use != Use::kStore) pause_if_polling(thread, address, bytes);
  if (keeps_step) {
    thread.sleep(State::kInStep);
  } else {
    thread.maybe_yield();
  }
  if (use != Use::kStore) observe(thread, flag);
  if (use != Use::kLoad) publish(thread, flag);
}

Access own_access(const Thread& thread, Access::Kind kind, Strength strength) {
  Access access = thread.access(kind);
  access.strength = strength;
  return access;
}

void access_own_cluster(Thread& thread, Block& block, const void* address, size_t bytes, Use use,
                        Strength strength) {
  const uint32_t offset = shared_offset(thread, block, address, bytes);
  if (&block != thread.block && !thread.knows(thread.cluster->barrier.agent, 1)) {
    fail(thread, rules::kEarlyVisit,
         fmt::format("This uses {} of block {} before any cluster barrier.",
                     name_at(*thread.cluster, offset), name_of(*thread.cluster, block)));
  }
  if (strength != Strength::kWeak) {
    // Old code relies on the lanes of a warp taking each volatile access together. Cooperative
    // groups rely on it too: no lane reads their flags before its warp's leader has reset them.
    const bool keeps_step = strength == Strength::kVolatile || use == Use::kLoad;
    synchronize(thread, block.flags[offset], address, bytes, use, keeps_step);
  }
  if (use != Use::kStore) {
    access_shared(thread, block, offset, bytes, own_access(thread, Access::kLoad, strength));
  }
  if (use != Use::kLoad) {
    access_shared(thread, block, offset, bytes, own_access(thread, Access::kStore, strength));
  }
  if (&block != thread.block) visit(thread, block, thread.access(Access::kLoad));
  count_access(thread, WarpRequests::Space::kShared, address, bytes, use != Use::kLoad);
}

void access_buffer(Thread& thread, const void* address, size_t bytes, Use use, Strength strength) {
  Grid& grid = thread.cluster->grid;
  const bool writes = use != Use::kLoad;
  if (check_buffer(thread, address, bytes, writes, strength)) {
    if (strength != Strength::kWeak) {
      require_order(grid);
      synchronize(thread, grid.flags[address], address, bytes, use, false);
      if (writes && strength == Strength::kVolatile) thread.cluster->has_stored_volatile = true;
    }
    grid.history->record(thread, address, bytes,
                         own_access(thread, writes ? Access::kStore : Access::kLoad, strength),
                         writes);
  } else if (strength != Strength::kWeak) {
    pause_if_polling(thread, address, bytes);
  }
  count_access(thread, WarpRequests::Space::kGlobal, address, bytes, writes);
  if (bytes == kChunkBytes && !writes) {
    thread.last_global_chunk = static_cast<const std::byte*>(address);
  }
}

}  // namespace

void check_alignment(const Thread& thread, const void* address, size_t alignment) {
  if (const size_t excess = reinterpret_cast<uintptr_t>(address) & (alignment - 1)) {
    fail(thread, rules::kMisaligned,
         fmt::format("This moves {0} bytes at once, and its address is {1} past a multiple of {0}.",
                     alignment, excess));
  }
}

void access_memory(Thread& thread, const void* address, size_t bytes, size_t alignment, Use use,
                   Strength strength) {
  thread.spend(kAccessNanoseconds);
  check_alignment(thread, address, alignment);
  for (Block& block : thread.cluster->blocks) {
    if (!block.shared.is_near(address)) continue;
    return access_own_cluster(thread, block, address, bytes, use, strength);
  }
  if (!thread.cluster->grid.is_constant(address, bytes)) {
    access_buffer(thread, address, bytes, use, strength);
  } else if (use != Use::kLoad) {
    fail(thread, rules::kWrittenInput, "This writes to a constant or a parameter of the kernel.");
  }
}

bool check_buffer(const Thread& thread, const void* address, size_t bytes, bool writes,
                  Strength strength) {
  Cluster& cluster = *thread.cluster;
  for (BufferUse& use : cluster.buffers) {
    if (!use.buffer.owns(address, bytes)) continue;
    if (writes && !use.buffer.is_writable) {
      fail_outside(thread, rules::kWrittenInput, address, bytes, writes);
    }
    if (cluster.grid.dependent) check_dependency(thread, address, bytes, writes);
    if (!use.reached.holds(address, bytes)) {
      use.reached.size = reinterpret_cast<uintptr_t>(address) + bytes - use.reached.begin;
      cluster.note_progress();
    }
    return use.buffer.is_writable &&
           is_recorded(cluster.grid, *use.watch, writes || strength != Strength::kWeak);
  }
  fail_outside(thread, rules::kGlobalBounds, address, bytes, writes);
}

bool is_readable(const Thread& thread, const void* address) {
  const Grid& grid = thread.cluster->grid;
  const auto holds_it = [&](const AddressRange& range) { return range.holds(address); };
  const Mapping& shared = thread.block->shared;
  return thread.owns(address) || grid.is_constant(address, 1) ||
         holds_it({reinterpret_cast<uintptr_t>(shared.data()), shared.size()}) ||
         std::ranges::any_of(grid.buffers, holds_it);
}

}  // namespace emulator
