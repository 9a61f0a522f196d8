#include "common/emulator/shared_memory.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "common/emulator/fault.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/wgmma.h"

namespace emulator {
namespace {

// If the writer has waited for the reader's warp, the line of that arrival is the likely mistake.
std::string early_release(const Thread& writer, const Access& read) {
  const Cluster& cluster = *writer.cluster;
  if (writer.last_wait.barrier == nullptr || read.writes()) return "";
  for (const auto& [id, turn] : writer.last_wait.barrier->last_arrival_of) {
    if (cluster.threads[id].warp != cluster.threads[read.thread].warp || id == writer.id) continue;
    return "The writer waits only for this arrival of the reader's warp:" +
           quote(cluster, turn.site);
  }
  return "";
}

// For an access that should have come after `earlier`. If its thread's wait is to blame, the
// report is about that.
[[noreturn]] void fail_race(const Cluster& cluster, uint32_t offset, const Access& access,
                            const Access& earlier, const Rule& rule) {
  const Thread& thread = cluster.threads[access.thread];
  const MbarrierWait& wait = thread.last_wait;
  const std::string place = name_at(cluster, offset);
  const std::string_view verb = access.writes() ? "writes" : "reads";
  const bool awaited_this_copy = !access.writes() && earlier.is_copy_in() &&
                                 wait.barrier != nullptr && wait.barrier->agent == earlier.agent;
  if (awaited_this_copy && wait.phases_seen > 0 && !wait.saw_nothing_new &&
      !cluster.threads[earlier.thread].knows(earlier.agent, wait.phases_seen)) {
    fail_late_copy(cluster, *wait.barrier, earlier);
  }
  if (awaited_this_copy || wait.saw_nothing_new) {
    fail_parity(thread, fmt::format("The thread then {} {}:{}That races with {}", verb, place,
                                    quote(cluster, access.site), quote(cluster, earlier)));
  }
  if (earlier.kind == Access::kWgmma) {
    blame_missing_commit(cluster.threads[earlier.thread], earlier.time, earlier.site);
  }
  if (&rule == &rules::kOverwrittenRead) {
    fail(cluster, access, rule,
         fmt::format("This overwrites {} while it is still being read, by {}{}", place,
                     quote(cluster, earlier), early_release(thread, earlier)));
  }
  fail(cluster, access, rule,
       fmt::format("This {} {}, but nothing makes it wait for {}{}", verb, place,
                   quote(cluster, earlier), early_release(thread, earlier)));
}

// Too low an arrival count lets a waiter through early, but shows only when the surplus arrival
// comes. So a race after a wait is held back, and the other threads get their turn.
void hold_race(Cluster& cluster, uint32_t offset, const Access& access, const Access& earlier,
               const Rule& rule) {
  try {
    if (!cluster.race) fail_race(cluster, offset, access, earlier, rule);
  } catch (...) {
    const MbarrierWait& wait = cluster.threads[access.thread].last_wait;
    if (wait.barrier == nullptr || wait.saw_nothing_new) throw;
    cluster.race = std::current_exception();
  }
}

const Rule& rule_against_write(const Cluster& cluster, const Access& write, const Access& earlier) {
  if (earlier.kind == Access::kWgmma) return rules::kOverwrittenOperand;
  if (earlier.kind == Access::kTmaStore) return rules::kOverwrittenStore;
  if (!earlier.writes()) return rules::kOverwrittenRead;
  if (earlier.kind == Access::kCpAsync) return rules::kOverwrittenCpAsync;
  if (!earlier.is_copy_in()) return rules::kMissingBarrier;
  const bool is_same_load =
      write.kind == Access::kTmaLoad && write.site == earlier.site &&
      write.thread != earlier.thread &&
      cluster.threads[write.thread].block == cluster.threads[earlier.thread].block;
  return is_same_load ? rules::kManyIssuers : rules::kOverwrittenLoad;
}

// The threads of a block mostly wait alike, so the reader's own wait tells what is missing.
[[noreturn]] void fail_cp_async_read(const Cluster& cluster, uint32_t offset, const Access& read,
                                     const Access& copy) {
  const Thread& reader = cluster.threads[read.thread];
  const auto& own = reader.copies;
  if (!own || own->last_wait == nullptr)
    fail_race(cluster, offset, read, copy, rules::kCpAsyncWait);
  const bool has_waited = reader.knows(own->agent, copy.time);
  fail(cluster, read, has_waited ? rules::kCpAsyncBarrier : rules::kCpAsyncWait,
       fmt::format("This reads {}, but nothing makes it wait for {}The reader's last wait covers "
                   "{}:{}",
                   name_at(cluster, offset), quote(cluster, copy),
                   has_waited ? "only its own copies" : "only earlier groups",
                   quote(cluster, own->last_wait)));
}

// The writer goes on after an ordinary store, since its arrival may be the surplus one.
void report_early_read(Cluster& cluster, uint32_t offset, const Access& read, const Access& write) {
  if (write.is_copy_in()) fail_race(cluster, offset, read, write, rules::kReadBeforeLoad);
  if (write.kind == Access::kCpAsync) fail_cp_async_read(cluster, offset, read, write);
  // The writer has run ahead into the next round, while the reader still wants the last one's data.
  if (write.ends_a_round && !cluster.threads[read.thread].has_stored) {
    return hold_race(cluster, offset, write, read, rule_against_write(cluster, write, read));
  }
  hold_race(cluster, offset, read, write, rules::kMissingBarrier);
}

[[noreturn]] void fail_early_write(const Thread& writer, uint32_t offset, const Access& write,
                                   const Access& earlier) {
  Cluster& cluster = *writer.cluster;
  hold_race(cluster, offset, write, earlier, rule_against_write(cluster, write, earlier));
  current_thread().sleep(State::kAtRace);  // in a stmatrix, it acts for the writer
  std::terminate();
}

[[noreturn]] void fail_barrier_as_data(const Thread& thread, uint32_t offset, const Access& access,
                                       const Access& init) {
  if (access.kind == Access::kLoad && access.bytes == init.bytes) {
    fail(thread, rules::kBarrierOutside,
         fmt::format("This copies {} out of shared memory.", name_at(*thread.cluster, offset)));
  }
  fail_used_as_data(*thread.cluster, offset, access, init);
}

// The first byte that two accesses to a chunk have in common.
uint32_t overlap(uint32_t chunk, const Access& a, const Access& b) {
  return chunk + std::countr_zero<uint16_t>(a.bytes & b.bytes);
}

// wgmma and TMA are particular about how their input was written.
void check_async_read(const Thread& thread, uint32_t offset, const Access& read,
                      const Access& write) {
  const Cluster& cluster = *thread.cluster;
  const Thread& writer = cluster.threads[write.thread];
  // The course fences in the writer. The manual also lets the reader do it, after the barrier.
  const bool reader_has_fenced =
      !cluster.grid.is_strict && (*thread.known_at_proxy_fence)[write.agent] >= write.time;
  if (write.kind == Access::kStore && !reader_has_fenced &&
      !thread.knows_fence(writer, writer.proxy_fences, write.time)) {
    fail(thread, rules::kProxyFence,
         fmt::format("This reads {} through the async proxy, but no fence follows {}",
                     name_at(cluster, offset), quote(cluster, write)));
  }
  if (write.swizzle == read.swizzle || write.swizzle == Access::kUnknownSwizzle ||
      read.swizzle == Access::kUnknownSwizzle) {
    return;
  }
  fail_if_strict(cluster, read, rules::kSwizzle, [&] {
    return fmt::format("This reads {} with {}. It was written with {}, in {}",
                       name_at(cluster, offset), name_of_swizzle(read.swizzle),
                       name_of_swizzle(write.swizzle), quote(cluster, write));
  });
}

// Keeps the latest read of the same bytes by each agent. Data that is read often and never
// overwritten would otherwise grow a history without end.
void forget_repeats(std::vector<Access>& reads) {
  const auto key = [](const Access& read) { return std::pair(read.agent, read.bytes); };
  std::ranges::sort(reads, {},
                    [&](const Access& read) { return std::pair(key(read), ~read.time); });
  reads.erase(std::ranges::unique(reads, {}, key).begin(), reads.end());
  reads.reserve(2 * reads.size());
}

// The strong accesses to one place have an order of their own, so one that was read is over.
void observe_write(const Thread& reader, Access& write) {
  const Thread& writer = reader.cluster->threads[write.thread];
  if (write.strength == Strength::kVolatile && writer.warp == reader.warp && !reader.knows(write)) {
    warn(reader, rules::kInStep,
         [&] { return "Nothing makes this wait for " + quote(*reader.cluster, write); });
  }
  write.time = 0;
}

void read_chunk(Thread& thread, ChunkHistory& history, uint32_t chunk, const Access& read) {
  uint16_t unwritten = read.bytes;
  for (Access& write : history.writes) {
    if ((write.bytes & read.bytes) == 0) continue;
    unwritten &= ~write.bytes;
    const uint32_t offset = overlap(chunk, read, write);
    if (write.kind == Access::kBarrierInit) fail_barrier_as_data(thread, offset, read, write);
    if (read.is_strong() && write.is_strong()) observe_write(thread, write);
    if (!thread.knows(write)) report_early_read(*thread.cluster, offset, read, write);
    if (read.is_async_read()) check_async_read(thread, offset, read, write);
  }

  constexpr size_t kManyReads = 256;
  std::vector<Access>& reads = history.reads;
  if (!reads.empty() && reads.back().agent == read.agent && reads.back().time == read.time &&
      reads.back().strength == read.strength) {
    reads.back().bytes |= read.bytes;
  } else {
    if (reads.size() >= kManyReads && reads.size() == reads.capacity()) forget_repeats(reads);
    reads.push_back(read);
  }

  // Either a barrier is missing or the write is. Only running the other threads can tell.
  const Grid& grid = thread.cluster->grid;
  if (unwritten != 0 && chunk >= grid.shared_layout.reserved_bytes &&
      !grid.program->warned_sites.contains(read.site)) {
    Thread& sleeper = current_thread();  // in an ldmatrix, it acts for the reader
    sleeper.unwritten_offset = chunk + std::countr_zero(unwritten);
    sleeper.settle_stores();
    sleeper.sleep(State::kAtUnwritten);
  }
}

void forget_bytes(std::vector<Access>& accesses, uint16_t bytes) {
  for (Access& access : accesses) access.bytes &= ~bytes;
  std::erase_if(accesses, [](const Access& access) { return access.bytes == 0; });
}

// A load that the release of its stage went ahead of may still be under way when TMA writes.
void check_overtaken_load(const Thread& issuer, Block& block, uint32_t chunk, const Access& copy) {
  const auto found = block.overtaken_loads.find(chunk / kChunkBytes);
  if (found == block.overtaken_loads.end()) return;
  const Access load = found->second;
  block.overtaken_loads.erase(found);
  const bool has_fenced =
      !issuer.proxy_fences.empty() && issuer.proxy_fences.back() >= issuer.last_wait.time;
  if (copy.kind != Access::kTmaLoad || has_fenced || issuer.knows(load)) return;
  const Cluster& cluster = *issuer.cluster;
  fail_if_strict(cluster, load, rules::kLoadProxyFence, [&] {
    return fmt::format(
        "This reads {}, and the thread releases it before it uses the value. No fence keeps the "
        "read ahead of {}",
        name_at(cluster, chunk), quote(cluster, copy));
  });
}

void check_gaps(const Thread& thread, uint32_t chunk) {
  for (const uint32_t gap : thread.cluster->grid.shared_layout.gaps) {
    // The next variable may start in the gap's last chunk.
    if (chunk - gap >= SharedLayout::kGapBytes - kChunkBytes) continue;
    fail(thread, rules::kSharedBounds,
         fmt::format("This writes {}.", name_at(*thread.cluster, chunk)));
  }
}

void write_chunk(Thread& thread, Block& block, uint32_t chunk, Access write) {
  const Cluster& cluster = *thread.cluster;
  ChunkHistory& history = block.history[chunk / kChunkBytes];
  if (history.writes.empty()) check_gaps(thread, chunk);
  if (!block.overtaken_loads.empty()) check_overtaken_load(thread, block, chunk, write);
  const auto may_race = [&](const Access& earlier) {
    return !thread.knows(earlier) && !(write.is_strong() && earlier.is_strong());
  };
  for (const Access& read : history.reads) {
    if ((read.bytes & write.bytes) == 0 || !may_race(read)) continue;
    const uint32_t offset = overlap(chunk, read, write);
    const Thread& reader = cluster.threads[read.thread];
    if (history.writes.empty() || reader.state == State::kAtUnwritten ||
        reader.last_wait.saw_nothing_new) {
      report_early_read(*thread.cluster, offset, read, write);
      continue;
    }
    fail_early_write(thread, offset, write, read);
  }
  for (const Access& earlier : history.writes) {
    if ((earlier.bytes & write.bytes) == 0) continue;
    const uint32_t offset = overlap(chunk, earlier, write);
    if (earlier.kind == Access::kBarrierInit && write.kind != Access::kBarrierInit) {
      overwrite_mbarrier(thread, block, offset, write);
    }
    write.ends_a_round = write.kind == Access::kStore && thread.has_loaded;
    if (!may_race(earlier)) continue;
    // Copies of a sum may differ in their last bit, and any of them will do.
    if (cluster.grid.has_copies && write.kind == Access::kStore && write.site == earlier.site) {
      continue;
    }
    const bool is_immediate = write.kind == Access::kStore || write.kind == Access::kCpAsync;
    if (!is_immediate || earlier.kind != write.kind) {
      fail_early_write(thread, offset, write, earlier);
    }
    current_thread().allow_if_unchanged(
        reinterpret_cast<uintptr_t>(block.shared.data()) + chunk, write.bytes & earlier.bytes,
        [&thread, offset, write, earlier] { fail_early_write(thread, offset, write, earlier); });
  }
  forget_bytes(history.reads, write.bytes);
  forget_bytes(history.writes, write.bytes);
  history.writes.push_back(write);
  const bool is_whole_store =
      write.kind == Access::kStore && std::popcount(write.bytes) == kChunkBytes;
  history.likely_source = is_whole_store ? thread.last_global_chunk : nullptr;
}

}  // namespace

uint32_t shared_offset(const Thread& thread, const void* pointer, size_t bytes) {
  return shared_offset(thread, *thread.block, pointer, bytes);
}

uint32_t shared_offset(const Thread& thread, const Block& block, const void* pointer,
                       size_t bytes) {
  const int64_t offset = block.shared.offset_of(pointer);
  const uint32_t size = thread.cluster->shared_bytes;
  if (offset >= 0 && offset + bytes <= size) return static_cast<uint32_t>(offset);
  fail(thread, rules::kSharedBounds,
       block.shared.is_near(pointer)
           ? fmt::format("This touches {} at shared offset {}, and the block has {} bytes.",
                         counted(std::max<int64_t>(bytes, 1), "byte"), offset, size)
           : "This needs a pointer into shared memory, and was given another.");
}

void* shared_variable(Thread& thread, const char* name, size_t bytes, size_t alignment) {
  Cluster& cluster = *thread.cluster;
  auto found = std::ranges::find(cluster.variables, name, &SharedVariable::name);
  if (found == cluster.variables.end()) {
    const size_t offset = (cluster.shared_bytes + alignment - 1) / alignment * alignment;
    if (offset + bytes > std::min<size_t>(thread.block->shared.size(), kMaxSharedBytes)) {
      fail(thread, rules::kSharedBounds,
           fmt::format("With {}, the kernel has more than a block's {} bytes of shared memory, or "
                       "more than {} in __shared__ variables.",
                       name, kMaxSharedBytes, kMaxStaticSharedBytes));
    }
    cluster.shared_bytes = offset + bytes;
    found = cluster.variables.insert(
        found, {name, static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes)});
  }
  return thread.block->shared.data() + found->offset;
}

void overtake_loads(Thread& thread) {
  Access load = thread.access(Access::kLoad);
  load.time = std::numeric_limits<Time>::max();
  for (const auto& [offset, site] : thread.unfinished_loads) {
    load.site = site;
    thread.block->overtaken_loads[offset / kChunkBytes] = load;
    thread.has_overtaken_loads = true;
  }
}

void access_shared(Thread& thread, Block& block, uint32_t offset, size_t bytes, Access access) {
  for_each_chunk(offset, bytes, [&](uintptr_t chunk, uint16_t mask) {
    access.bytes = mask;
    if (access.writes()) {
      write_chunk(thread, block, chunk, access);
    } else {
      read_chunk(thread, block.history[chunk / kChunkBytes], chunk, access);
    }
  });
  thread.has_loaded |= access.kind == Access::kLoad;
  thread.has_stored |= access.kind == Access::kStore;
}

void visit(const Thread& thread, Block& block, const Access& access) {
  block.visitors[access.agent] = access;
  if (block.alive_threads == 0) check_visitors_at_exit(*thread.cluster, block);
}

void check_visitors_at_exit(const Cluster& cluster, const Block& block) {
  for (const auto& [agent, access] : block.visitors) {
    if (block.known_at_exit[agent] >= access.time) continue;
    const auto what = [&, kind = access.kind] {
      return fmt::format(
          "This is {} that needs the shared memory of block {}, and nothing makes that block wait "
          "for it before it exits.",
          name_of(kind), name_of(cluster, block));
    };
    if (access.kind != Access::kTmaStore) fail(cluster, access, rules::kEarlyExit, what());
    fail_if_strict(cluster, access, rules::kEarlyExit, what);
  }
}

bool release_unwritten_readers(Cluster& cluster) {
  bool has_any = false;
  for (Thread& reader : cluster.threads) {
    if (reader.state != State::kAtUnwritten) continue;
    const auto place = [&] { return name_at(cluster, reader.unwritten_offset); };
    if (reader.last_wait.barrier != nullptr && reader.last_wait.phases_seen == 0) {
      fail_parity(reader, fmt::format("The thread then reads {}, which nothing has written yet:{}",
                                      place(), quote(cluster, reader.site)));
    }
    const bool is_warp_wide = reader.site == reader.warp_site;
    fail_if_strict(cluster, reader.access(is_warp_wide ? Access::kWgmma : Access::kLoad),
                   rules::kUninitialized, [&] {
                     return fmt::format("This reads {}, which nothing has written.", place());
                   });
    reader.wake();
    has_any = true;
  }
  return has_any;
}

Block& block_holding(const Thread& thread, const void* pointer) {
  for (Block& block : thread.cluster->blocks) {
    if (block.shared.is_near(pointer)) return block;
  }
  return *thread.block;
}

void* in_block(const Thread& thread, const void* pointer, int rank) {
  return block_of_rank(thread, rank).shared.data() +
         block_holding(thread, pointer).shared.offset_of(pointer);
}

Block& block_of_rank(const Thread& thread, int rank) {
  std::deque<Block>& blocks = thread.cluster->blocks;
  if (rank < 0 || rank >= static_cast<int>(blocks.size())) {
    fail(thread, rules::kOperand,
         fmt::format("This names rank {} in a cluster of {} blocks.", rank, blocks.size()));
  }
  return blocks[rank];
}

}  // namespace emulator
