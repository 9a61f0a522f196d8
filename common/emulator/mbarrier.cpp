#include "common/emulator/mbarrier.h"

#include <utility>

#include "common/emulator/fault.h"
#include "common/emulator/shared_memory.h"

namespace emulator {
namespace {

constexpr int kMbarrierBytes = 8;
constexpr int kMaxCount = (1 << 20) - 1;  // of arrivals, and of bytes

uint32_t barrier_offset(const Thread& thread, const Block& block, const void* pointer) {
  if (!block.shared.is_near(pointer)) {
    fail(thread, rules::kBarrierOutside, "This is given an mbarrier that is not in shared memory.");
  }
  const uint32_t offset = shared_offset(thread, block, pointer, kMbarrierBytes);
  if (offset % kMbarrierBytes != 0) {
    fail(thread, rules::kMisaligned, fmt::format("This mbarrier is at shared offset {}.", offset));
  }
  return offset;
}

void record(const Cluster& cluster, const Mbarrier& barrier, const char* what,
            int warp = BarrierEvent::kNoWarp, std::string name = {}) {
  Counters* const counters = cluster.grid.counters;
  if (counters == nullptr || cluster.block_index(*barrier.block) != 0) return;
  counters->front().barrier_events.push_back({what, warp, barrier.offset, std::move(name),
                                              barrier.phase, barrier.pending,
                                              barrier.expected_bytes, barrier.landed_bytes});
}

// A warp's lanes wait together, so the first speaks for all.
void record_wait(const Thread& thread, const Mbarrier& barrier, const char* what) {
  if (thread.lane() == 0) record(*thread.cluster, barrier, what, thread.index / kWarpLanes);
}

// If the other arrivals alone end a phase that has copies, its count leaves out the expect_tx.
void check_loader_is_counted(const Cluster& cluster, const Mbarrier& barrier, Time phase) {
  for (const auto& [thread, arrival] : barrier.last_arrival_of) {
    if (arrival.phase >= phase && cluster.threads[thread].has_started_copy) return;
  }
  fail(cluster, barrier.last_arrival, rules::kArrivalCount,
       fmt::format("Phase {} of {} has its {} without that of the expect_tx for its copies. That "
                   "count is from {}",
                   phase, name_at(cluster, barrier.offset), counted(barrier.arrivals, "arrival"),
                   quote(cluster, barrier.init)));
}

void check_bytes(const Cluster& cluster, const Mbarrier& barrier) {
  if (barrier.pending > 0 || barrier.issued_bytes <= barrier.expected_bytes) return;
  if (barrier.expected_bytes == 0) check_loader_is_counted(cluster, barrier, barrier.phase);
  fail(cluster, barrier.expected_bytes > 0 ? barrier.expectation : barrier.last_arrival,
       rules::kExpectTx,
       fmt::format(
           "Phase {} of {} has all its arrivals and expects {} bytes, but copies of {} bytes "
           "complete on it. It would end before they have all landed.",
           barrier.phase, name_at(cluster, barrier.offset), barrier.expected_bytes,
           barrier.issued_bytes));
}

void see_phase(Thread& thread, Mbarrier& barrier) {
  thread.last_wait.phases_seen = barrier.phase;
  thread.last_wait.saw_nothing_new =
      std::exchange(barrier.phases_seen[thread.index], barrier.phase) == barrier.phase;
  thread.has_loaded = thread.has_stored = false;
  if (barrier.phase > 0) thread.acquire(barrier.completed);
  record_wait(thread, barrier, "pass");
}

void complete_phase_if_ready(const Cluster& cluster, Mbarrier& barrier) {
  if (barrier.pending > 0 || barrier.landed_bytes != barrier.expected_bytes) return;
  barrier.pending = barrier.arrivals;
  barrier.expected_bytes = barrier.issued_bytes = barrier.landed_bytes = 0;
  barrier.released.set(barrier.agent, ++barrier.phase);
  barrier.completed = std::make_shared<const Clock>(barrier.released);
  record(cluster, barrier, "complete");
  for (Thread* waiter : std::exchange(barrier.waiters, {})) {
    see_phase(*waiter, barrier);
    waiter->wake();
  }
}

Access last_wait_of(const Thread& waiter) {
  Access at_wait = waiter.access(Access::kLoad);
  at_wait.site = waiter.last_wait.site;
  return at_wait;
}

// Whether the thread has had its turn in `phase`, and a wait on another barrier has let it go on.
bool has_lapped(const Thread& thread, const Mbarrier& barrier, Time phase) {
  const MbarrierWait& wait = thread.last_wait;
  const auto own = barrier.last_arrival_of.find(thread.id);
  return own != barrier.last_arrival_of.end() && own->second.phase == phase &&
         wait.barrier != nullptr && wait.barrier != &barrier && wait.time > own->second.time;
}

// The barrier's own count is to blame, unless the thread's last wait should have held it back.
[[noreturn]] void fail_surplus_arrival(const Thread& thread, const Mbarrier& barrier) {
  const Cluster& cluster = *thread.cluster;
  const MbarrierWait& wait = thread.last_wait;
  const Time phase = barrier.pending == 0 ? barrier.phase : barrier.phase - 1;
  const std::string too_early =
      fmt::format("The thread then arrives on {} a lap too early:{}",
                  name_at(cluster, barrier.offset), quote(cluster, thread.site));
  if (wait.saw_nothing_new) fail_parity(thread, too_early);
  if (has_lapped(thread, barrier, phase)) {
    fail(cluster, last_wait_of(thread), rules::kArrivalCount,
         fmt::format("This wait returned too soon: phase {} of {} took only {}. That count is "
                     "from {}{}",
                     wait.phases_seen - 1, name_at(cluster, wait.barrier->offset),
                     counted(wait.barrier->arrivals, "arrival"), quote(cluster, wait.barrier->init),
                     too_early));
  }
  fail(thread, rules::kArrivalCount,
       fmt::format("This is one arrival too many for phase {} of {} in block {}, which takes {}. "
                   "That count is from {}",
                   phase, name_at(cluster, barrier.offset), name_of(cluster, *barrier.block),
                   barrier.arrivals, quote(cluster, barrier.init)));
}

// An arrival that is not ordered after the last phase could, on another run, count towards it.
// DeepGEMM's readers arrive in both blocks of a cluster and wait only in their own, though. That
// does no harm while each arrives once in every phase.
bool is_in_turn(const Thread& thread, const Mbarrier& barrier) {
  if (thread.knows(barrier.agent, barrier.phase)) return true;
  const auto own = barrier.last_arrival_of.find(thread.id);
  return !thread.cluster->grid.is_strict && barrier.block != thread.block &&
         own != barrier.last_arrival_of.end() && own->second.phase + 1 == barrier.phase;
}

void expect(const Thread& thread, Mbarrier& barrier, int bytes) {
  if (bytes < 0 || bytes > kMaxCount) {
    fail(thread, rules::kExpectTx,
         fmt::format("An mbarrier expects 0 to {} bytes, not {}.", kMaxCount, bytes));
  }
  if (bytes > 0) barrier.expectation = thread.access(Access::kArrival);
  barrier.expected_bytes += bytes;
}

// Whether the phase with this parity is over. If so, the thread has seen that.
bool try_wait(Thread& thread, Mbarrier& barrier, int parity) {
  if (barrier.block != thread.block) {
    fail(thread, rules::kOperand, "A thread can wait only on an mbarrier of its own block.");
  }
  if (parity != 0 && parity != 1) {
    fail(thread, rules::kPhase, fmt::format("A parity is 0 or 1, not {}.", parity));
  }
  thread.last_wait = {
      .barrier = &barrier, .parity = parity, .site = thread.site, .time = thread.time};
  if (static_cast<int>(barrier.phase % 2) == parity) return false;
  see_phase(thread, barrier);
  return true;
}

}  // namespace

Mbarrier& find_mbarrier(const Thread& thread, const void* pointer, bool for_tma) {
  const Cluster& cluster = *thread.cluster;
  const Block& block = block_holding(thread, pointer);
  const uint32_t offset = barrier_offset(thread, block, pointer);
  const auto found = block.mbarriers.find(offset);
  if (found == block.mbarriers.end()) {
    fail(thread, rules::kBarrierUninitialized,
         fmt::format("This uses {} of block {}, where no mbarrier_init has run yet.",
                     name_at(cluster, offset), name_of(cluster, block)));
  }
  Mbarrier& barrier = *found->second;
  const Access& init = barrier.init;
  if (barrier.overwrite) fail_used_as_data(cluster, offset, *barrier.overwrite, init);
  const Thread& author = cluster.threads[init.thread];
  if (thread.knows_fence(author, author.init_fences, init.time)) return barrier;
  // Triton, and NVIDIA's own samples, put no fence between the init and TMA.
  if (thread.knows(init) && (!for_tma || !cluster.grid.is_strict ||
                             thread.knows_fence(author, author.proxy_fences, init.time))) {
    return barrier;
  }
  const bool has_run = thread.knows(progress_of(author.id), init.time);
  fail(thread, has_run ? rules::kInitFence : rules::kBarrierUninitialized,
       fmt::format("This uses {}, but {} {}", name_at(cluster, barrier.offset),
                   has_run ? "no fence has published" : "nothing makes it wait for",
                   quote(cluster, init)));
}

void init_mbarrier(Thread& thread, const void* pointer, int arrivals) {
  if (arrivals < 1 || arrivals > kMaxCount) {
    fail(thread, rules::kArrivalCount,
         fmt::format("An mbarrier counts 1 to {} arrivals, not {}.", kMaxCount, arrivals));
  }
  Block& block = *thread.block;
  const uint32_t offset = barrier_offset(thread, block, pointer);
  const Access init = thread.access(Access::kBarrierInit);
  access_shared(thread, block, offset, kMbarrierBytes, init);
  BlockCounters* const counters = counters_of(thread);
  if (counters != nullptr && thread.has_waited_for_grid) ++counters->overlap.late_barriers;
  Mbarrier*& entry = block.mbarriers[offset];
  if (entry != nullptr && thread.cluster->grid.is_strict) {
    fail(thread, rules::kOperand,
         fmt::format("Without mbarrier.inval, this may not repeat {}",
                     quote(*thread.cluster, entry->init)));
  }
  Mbarrier& barrier = block.all_mbarriers.emplace_back();
  entry = &barrier;
  barrier.block = &block;
  barrier.offset = offset;
  barrier.init = init;
  barrier.agent = thread.cluster->new_agent();
  barrier.arrivals = barrier.pending = arrivals;
  barrier.phases_seen.resize(thread.cluster->grid.threads);
  if (counters != nullptr && thread.cluster->block_index(block) == 0) {
    record(*thread.cluster, barrier, "init", thread.index / kWarpLanes,
           name_at(*thread.cluster, offset));
  }
}

void invalidate_mbarrier(Thread& thread, const void* pointer) {
  const Mbarrier& barrier = find_mbarrier(thread, pointer);
  barrier.block->mbarriers.erase(barrier.offset);
  std::erase_if(
      barrier.block->history[barrier.offset / kChunkBytes].writes,
      [&](const Access& write) { return (write.bytes >> barrier.offset % kChunkBytes & 1) != 0; });
}

// The manual asks for an mbarrier.inval first. Triton leaves it out, and the card does not mind.
void overwrite_mbarrier(const Thread& thread, Block& block, uint32_t offset, const Access& write) {
  Mbarrier& barrier = *block.mbarriers.at(offset / kMbarrierBytes * kMbarrierBytes);
  const bool is_in_use = !barrier.waiters.empty() || barrier.landed_bytes < barrier.issued_bytes;
  if (is_in_use || thread.cluster->grid.is_strict) {
    fail_used_as_data(*thread.cluster, offset, write, barrier.init);
  }
  barrier.overwrite = write;
}

void fail_used_as_data(const Cluster& cluster, uint32_t offset, const Access& access,
                       const Access& init) {
  fail(cluster, access, rules::kSharedBounds,
       fmt::format("This uses {} as data, but it is an mbarrier since {}", name_at(cluster, offset),
                   quote(cluster, init)));
}

Time arrive_on_mbarrier(Thread& thread, const void* pointer, const Arrival& arrival) {
  thread.maybe_yield();
  Cluster& cluster = *thread.cluster;
  Mbarrier& barrier = find_mbarrier(thread, pointer);
  const Time phase = barrier.phase;
  if (arrival.count < 1) fail(thread, rules::kOperand, "This counts no arrival.");
  if (barrier.pending < arrival.count || !is_in_turn(thread, barrier)) {
    cluster.race = nullptr;  // this explains it
    fail_surplus_arrival(thread, barrier);
  }
  expect(thread, barrier, arrival.expected_bytes);
  barrier.last_arrival_of[thread.id] = {phase, thread.time, thread.site};
  barrier.last_arrival = thread.access(Access::kArrival);
  if (barrier.block != thread.block) visit(thread, *barrier.block, barrier.last_arrival);
  overtake_loads(thread);
  if (arrival.is_relaxed) {
    thread.release_relaxed(barrier.released);
  } else {
    thread.release(barrier.released);
  }
  barrier.pending -= arrival.count;
  if (arrival.drops_out) barrier.arrivals -= arrival.count;
  record(cluster, barrier, "arrive", thread.index / kWarpLanes);
  check_bytes(cluster, barrier);
  complete_phase_if_ready(cluster, barrier);
  return phase;
}

void expect_on_mbarrier(Thread& thread, const void* pointer, int bytes) {
  expect(thread, find_mbarrier(thread, pointer), bytes);
}

bool test_mbarrier(Thread& thread, const void* pointer, int parity) {
  thread.maybe_yield();
  const MbarrierWait before = thread.last_wait;
  if (try_wait(thread, find_mbarrier(thread, pointer), parity)) return true;
  thread.last_wait = before;
  return false;
}

void wait_on_mbarrier(Thread& thread, const void* pointer, int parity) {
  thread.maybe_yield();
  Mbarrier& barrier = find_mbarrier(thread, pointer);
  if (try_wait(thread, barrier, parity)) return;
  record_wait(thread, barrier, "block");
  barrier.waiters.push_back(&thread);
  thread.sleep(State::kAtMbarrier);
}

void fail_parity(const Thread& waiter, const std::string& what) {
  const Cluster& cluster = *waiter.cluster;
  const MbarrierWait& wait = waiter.last_wait;
  fail(cluster, last_wait_of(waiter), rules::kPhase,
       fmt::format("This wait for parity {} of {} returned at once, because {}. {}", wait.parity,
                   name_at(cluster, wait.barrier->offset),
                   wait.phases_seen == 0
                       ? "no phase had completed yet"
                       : fmt::format("the old phase {} has that parity", wait.phases_seen - 1),
                   what));
}

void fail_late_copy(const Cluster& cluster, const Mbarrier& barrier, const Access& copy) {
  const bool has_expected = barrier.expectation.site != nullptr;
  if (!has_expected) check_loader_is_counted(cluster, barrier, barrier.phase - 1);
  fail(cluster, has_expected ? barrier.expectation : barrier.last_arrival, rules::kExpectTx,
       fmt::format("Phase {} of {} completed without the bytes of {}", barrier.phase - 1,
                   name_at(cluster, barrier.offset), quote(cluster, copy)));
}

void start_copy(Thread& thread, const void* barrier_pointer, Access access, int bytes,
                const std::function<void(const Access&)>& check, std::function<void()> write) {
  Mbarrier& barrier = find_mbarrier(thread, barrier_pointer, access.kind == Access::kTmaLoad);
  access.agent = barrier.agent;
  access.time = barrier.phase + 1;
  check(access);
  visit(thread, *barrier.block, access);
  thread.has_started_copy = true;
  // Whoever sees the copy complete knows that it was issued, which orders blocks under multicast.
  thread.release_relaxed(barrier.released);
  barrier.issued_bytes += bytes;
  record(*thread.cluster, barrier, "copy", thread.index / kWarpLanes);
  check_bytes(*thread.cluster, barrier);
  thread.cluster->copies.push_back({&barrier, bytes, std::move(write)});
}

void land_copy(Cluster& cluster, size_t index) {
  const CopyIn copy = std::move(cluster.copies[index]);
  cluster.copies.erase(cluster.copies.begin() + static_cast<ptrdiff_t>(index));
  copy.write();
  copy.barrier->landed_bytes += copy.bytes;
  record(cluster, *copy.barrier, "land");
  complete_phase_if_ready(cluster, *copy.barrier);
}

}  // namespace emulator
