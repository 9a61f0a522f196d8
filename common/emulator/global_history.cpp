#include "common/emulator/global_history.h"

#include <bit>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

using Record = GlobalHistory::Record;

bool has_reached(const News& news, int64_t cluster, Agent agent, Time time) {
  const SharedClock clock = news.of(cluster);
  return clock && (*clock)[agent] >= time;
}

bool has_reached(const News& news, const Record& record) {
  return has_reached(news, record.cluster, record.access.agent, record.access.time);
}

bool comes_after(const Thread& thread, const Record& earlier) {
  return earlier.cluster == thread.cluster->index ? thread.knows(earlier.access)
                                                  : has_reached(thread.known->seen, earlier);
}

std::string describe(const Grid& grid, uintptr_t chunk, const Record& now, const Record& earlier) {
  const uintptr_t byte =
      chunk + std::countr_zero<uint16_t>(now.access.bytes & earlier.access.bytes);
  return fmt::format("This {} {}", now.writes ? "writes" : "reads",
                     describe_place(grid.buffers, reinterpret_cast<const void*>(byte)));
}

[[noreturn]] void fail_global_race(const Cluster& cluster, uintptr_t chunk, const Record& now,
                                   const Record& earlier) {
  fail(cluster, now.access, rules::kGlobalRace,
       fmt::format("{}, but nothing makes it wait for {}",
                   describe(cluster.grid, chunk, now, earlier),
                   quote(cluster.grid, earlier.cluster, earlier.access)));
}

// The reader knows from a flag that the writer is past its store, but no fence came between them.
bool misses_fence(const Thread& thread, const Record& read, const Record& write) {
  return !read.writes && read.access.strength == Strength::kVolatile &&
         write.access.strength == Strength::kVolatile && write.cluster != read.cluster &&
         has_reached(thread.known->seen, write.cluster, progress_of(write.access.thread),
                     write.access.time);
}

// Whether the load is a copy. That shows only in step, so the launch may start again in that way.
bool excuse_copied_load(const Thread& thread, const Record& load, const Record& store) {
  Grid& grid = thread.cluster->grid;
  if (!grid.has_copies || load.cluster != store.cluster || load.access.kind != Access::kLoad) {
    return false;
  }
  require_order(grid);
  if (!std::exchange(grid.keeps_step, true)) {
    grid.is_stopped = true;
    throw Stopped();
  }
  // A store that comes later is how any x += 1 looks, and a warp seldom lags by a whole load.
  if (load.is_copy && thread.site == load.access.site) {
    warn(thread, rules::kCopiedLoad,
         [&] { return "Nothing makes this wait for " + quote(*thread.cluster, store.access); });
  }
  return load.is_copy;
}

// For two accesses of which one writes, and that nothing orders.
void check_unordered(Thread& thread, uintptr_t chunk, const Record& now, const Record& earlier) {
  const Cluster& cluster = *thread.cluster;
  const bool are_copies = now.access.kind == Access::kTmaStore && !now.access.is_strong() &&
                          earlier.access.kind == Access::kTmaStore && !earlier.access.is_strong();
  // Between two copies only the values count. Anything else depends on which cluster came first.
  if (earlier.cluster != now.cluster && !are_copies) require_order(cluster.grid);
  if (now.access.is_strong() && earlier.access.is_strong()) {
    if (!misses_fence(thread, now, earlier)) return;
    fail(thread, rules::kThreadFence,
         fmt::format("{} after it has seen a flag, but no fence lies between that flag and {}",
                     describe(cluster.grid, chunk, now, earlier),
                     quote(cluster.grid, earlier.cluster, earlier.access)));
  }
  if (now.writes != earlier.writes &&
      excuse_copied_load(thread, now.writes ? earlier : now, now.writes ? now : earlier)) {
    return;
  }
  const bool both_store = now.writes && earlier.writes &&
                          now.access.strength != Strength::kAtomic &&
                          earlier.access.strength != Strength::kAtomic;
  if (!both_store) fail_global_race(cluster, chunk, now, earlier);
  thread.allow_if_unchanged(chunk, now.access.bytes & earlier.access.bytes,
                            [&cluster, chunk, now, earlier] {
                              if (earlier.cluster != now.cluster) require_order(cluster.grid);
                              fail_global_race(cluster, chunk, now, earlier);
                            });
}

void warn_unless_acquired(const Thread& thread, const Record& now, const Record& write) {
  if (write.cluster == now.cluster || now.writes || now.access.is_strong() ||
      has_reached(thread.known->acquired, write)) {
    return;
  }
  warn(thread, rules::kAcquire, [&] {
    return "After a flag, but without a fence of its own, this reads the data of " +
           quote(thread.cluster->grid, write.cluster, write.access);
  });
}

void add_record(Thread& thread, uintptr_t chunk, std::vector<Record>& records, const Record& now) {
  uint16_t kept = 0;  // the bytes for which an unordered access of the same sort has stayed
  for (Record& earlier : records) {
    const uint16_t common = earlier.access.bytes & now.access.bytes;
    if (common == 0) continue;
    const bool is_ordered = comes_after(thread, earlier);
    if (is_ordered && earlier.writes) warn_unless_acquired(thread, now, earlier);
    if (!is_ordered && (now.writes || earlier.writes)) check_unordered(thread, chunk, now, earlier);

    if (now.access.is_strong() || earlier.access.is_strong()) {
      // The strong accesses to one place have an order of their own, so the last stands for all.
      if (earlier.access.is_strong() && (now.writes || now.access.is_strong())) {
        earlier.access.bytes &= ~common;
      }
    } else if (now.writes || !earlier.writes) {
      earlier.access.bytes &= ~(is_ordered ? common : common & kept);
      if (!is_ordered) kept |= common;
    }
  }
  std::erase_if(records, [](const Record& record) { return record.access.bytes == 0; });
  const auto identity = [](const Record& record) {
    return std::tuple(record.cluster, record.access.agent, record.access.time, record.access.site);
  };
  if (!records.empty() && identity(records.back()) == identity(now)) {
    records.back().access.bytes |= now.access.bytes;
  } else {
    records.push_back(now);
  }
}

}  // namespace

void GlobalHistory::record(Thread& thread, const void* address, size_t bytes, const Access& access,
                           bool writes, const std::byte* data) {
  Record now = {access, static_cast<int32_t>(thread.cluster->index), writes};
  if (thread.cluster->grid.keeps_step && access.kind == Access::kLoad) {
    now.is_copy = !thread.cluster->loaded_in_step.insert(address).second;
  }
  const auto begin = reinterpret_cast<uintptr_t>(address);
  for_each_chunk(begin, bytes, [&](uintptr_t first, uint16_t mask) {
    Page& page = page_of(first, thread.cluster->recent_pages);
    const std::scoped_lock lock(page.mutex);
    Chunk& chunk = page.chunks[first % kPageBytes / kChunkBytes];
    now.access.bytes = mask;
    add_record(thread, first, chunk.records, now);
    if (!writes) return;
    auto* const memory = reinterpret_cast<std::byte*>(first);
    for_each_bit(mask & ~chunk.written, [&](int i) { chunk.original[i] = memory[i]; });
    chunk.written |= mask;
    if (data == nullptr) return;
    for_each_bit(mask, [&](int i) { memory[i] = data[first + i - begin]; });
    thread.settle_stores();
  });
}

bool GlobalHistory::conflicts(const void* address, size_t bytes, bool writes) const {
  bool found = false;
  for_each_chunk(reinterpret_cast<uintptr_t>(address), bytes, [&](uintptr_t first, uint16_t mask) {
    const auto page = pages_.find(first / kPageBytes * kPageBytes);
    if (page == pages_.end()) return;
    for (const Record& record : page->second.chunks[first % kPageBytes / kChunkBytes].records) {
      found = found || ((record.access.bytes & mask) != 0 && (writes || record.writes));
    }
  });
  return found;
}

void GlobalHistory::undo() {
  for (const auto& [begin, page] : pages_) {
    auto* memory = reinterpret_cast<std::byte*>(begin);
    for (const Chunk& chunk : page.chunks) {
      for_each_bit(chunk.written, [&](int i) { memory[i] = chunk.original[i]; });
      memory += kChunkBytes;
    }
  }
  pages_.clear();
}

GlobalHistory::Page& GlobalHistory::page_of(uintptr_t address, RecentPages& recent) {
  const uintptr_t begin = address / kPageBytes * kPageBytes;
  Page*& page = recent[address / kPageBytes % recent.size()];
  if (page == nullptr || page->begin != begin) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = pages_.try_emplace(begin);
    page = &entry->second;
    if (is_new) page->begin = begin;
  }
  return *page;
}

}  // namespace emulator
