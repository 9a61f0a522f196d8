#include "common/emulator/machine.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "common/errors.h"

namespace emulator {

bool Thread::knows_fence(const Thread& author, const std::vector<Time>& fences, Time when) const {
  const auto fence = std::ranges::lower_bound(fences, when);
  return fence != fences.end() && knows(progress_of(author.id), *fence);
}

void Thread::release(Clock& into) {
  into.join(*known);
  into.set(stores_of(id), time);
  into.set(progress_of(id), time);
  ++time;
}

void Thread::release_relaxed(Clock& into) {
  const int threads = static_cast<int>(cluster->threads.size());
  if (!cluster->fenced_for_cluster.is_empty()) {
    Clock fenced;
    release(fenced);
    fenced.limit_stores(cluster->fenced_for_cluster, threads);
    return into.join(fenced);
  }
  into.join_without_stores(*known, threads);
  into.set(progress_of(id), time++);
}

void Thread::acquire(const SharedClock& from) {
  if (warp->joined_own != known || warp->joined_other != from) {
    Clock joined = *known;
    joined.join(*from);
    warp->joined_own = known;
    warp->joined_other = from;
    warp->joined = std::make_shared<const Clock>(std::move(joined));
  }
  known = warp->joined;
}

void Thread::learn(Agent agent, Time when) {
  if (knows(agent, when)) return;
  Clock more = *known;
  more.set(agent, when);
  known = std::make_shared<const Clock>(std::move(more));
}

void Thread::fence_proxy_async() {
  finish_loads();
  fence(proxy_fences);
  known_at_proxy_fence = known;
}

void Thread::begin_load(const void* address) {
  constexpr size_t kMostLoads = 64;
  if (unfinished_loads.size() == kMostLoads) return;
  unfinished_loads.push_back({static_cast<uint32_t>(block->shared.offset_of(address)), site});
}

void Thread::finish_overtaken_loads() {
  for (const UnfinishedLoad& load : unfinished_loads) {
    const auto overtaken = block->overtaken_loads.find(load.offset / kChunkBytes);
    if (overtaken == block->overtaken_loads.end() || overtaken->second.thread != id) continue;
    overtaken->second.time = std::min(overtaken->second.time, time);
  }
  has_overtaken_loads = false;
}

void Thread::allow_if_unchanged(uintptr_t chunk, uint16_t bytes, std::function<void()> report) {
  DoubtfulStore& store = doubtful_stores.emplace_back(
      DoubtfulStore{reinterpret_cast<const std::byte*>(chunk), bytes, {}, std::move(report)});
  for_each_bit(bytes, [&](int i) { store.before[i] = store.chunk[i]; });
}

void Thread::settle_doubtful_stores() {
  for (const DoubtfulStore& store : doubtful_stores) {
    for_each_bit(store.bytes, [&](int i) {
      if (store.chunk[i] != store.before[i]) store.report();
    });
  }
  doubtful_stores.clear();
}

void Thread::sleep(State reason) {
  state = reason;
  warp->runnable &= ~(1U << lane());
  cluster->fibers.suspend();
}

void Thread::wake() {
  state = State::kRunning;
  warp->runnable |= 1U << lane();
}

void Thread::maybe_yield() {
  if (cluster->is_seeded() && cluster->random.below(2) == 0) cluster->fibers.suspend();
}

Agent Cluster::new_agent() {
  if (agents == std::numeric_limits<Agent>::max()) {
    throw stepgemm::InputError("the emulator cannot follow so many mbarriers in one cluster");
  }
  return agents++;
}

Cluster::Cluster(Grid& launch, int64_t cluster_index, Fibers& thread_fibers,
                 Patience& host_patience)
    : grid(launch),
      index(cluster_index),
      fibers(thread_fibers),
      patience(host_patience),
      random(launch.schedule, cluster_index),
      shared_bytes(launch.shared_bytes) {
  const int block_warps = (grid.threads + kWarpLanes - 1) / kWarpLanes;
  const int block_groups = (block_warps + kGroupWarps - 1) / kGroupWarps;
  threads.resize(grid.cluster_blocks * grid.threads);
  warps.resize(grid.cluster_blocks * block_warps);
  groups.resize(grid.cluster_blocks * block_groups);
  agents = progress_of(static_cast<int>(threads.size()));
  for (Warpgroup& group : groups) group.agent = new_agent();
  barrier.agent = new_agent();
  earlier_kernels = new_agent();
  Clock finished;
  finished.set(earlier_kernels, 1);
  after_earlier_kernels = std::make_shared<const Clock>(std::move(finished));
  for (size_t i = 0; i < grid.buffers.size(); ++i) {
    buffers.push_back({grid.buffers[i], &grid.watches[i]});
  }

  const auto nothing = std::make_shared<const Clock>();
  for (int rank = 0; rank < grid.cluster_blocks; ++rank) {
    Block& block = blocks.emplace_back(rank, grid.shared_bytes + grid.shared_layout.late_bytes);
    if (!grid.is_strict) std::memset(block.shared.data(), kUninitializedByte, block.shared.size());
    block.alive_threads = grid.threads;
    block.alive_warps = block_warps;
    for (WarpBarrier& named : block.barriers) named.agent = new_agent();
    for (int i = 0; i < grid.threads; ++i) {
      Warp& warp = warps[rank * block_warps + i / kWarpLanes];
      warp.group = &groups[rank * block_groups + i / kGroupThreads];
      warp.registers = warp.wanted_registers = grid.entry_registers;
      warp.alive |= 1U << i % kWarpLanes;

      const int id = rank * grid.threads + i;
      Thread& thread = *warp.lanes.emplace_back(&threads[id]);
      thread.cluster = this;
      thread.block = &block;
      thread.warp = &warp;
      thread.id = id;
      thread.index = i;
      thread.stack = {reinterpret_cast<uintptr_t>(fibers.stack_top(id)) - Fibers::kStackBytes,
                      Fibers::kStackBytes};
      thread.freely_readable = grid.freely_readable;
      thread.fuel = &patience.fuel;
      fibers.set_local(id, &thread);
      thread.known = thread.known_at_proxy_fence = nothing;
      thread.wake();
    }
  }
}

}  // namespace emulator
