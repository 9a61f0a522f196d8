#include "common/emulator/wgmma.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/emulator/descriptor.h"
#include "common/emulator/fault.h"
#include "common/emulator/fragments.h"
#include "common/emulator/hand_swizzle.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/tensor_core.h"
#include "common/emulator/warp_sync.h"

namespace emulator {
namespace {

constexpr int kWgmmaRows = 64;
constexpr int kWarpRows = kWgmmaRows / kGroupWarps;
constexpr int kMaxColumns = 256;
constexpr int kColumnStep = 8;
constexpr int kRowBytes = sizeof(OperandRow);

struct LaneOperands {
  Wgmma wgmma;
  uint32_t* sums;
  uint32_t* a;
};

std::string describe(const Wgmma& wgmma) {
  return fmt::format("(width {}, A {:#x}, B {:#x}, accumulate {})", wgmma.n, wgmma.a, wgmma.b,
                     wgmma.accumulate);
}

void check_pattern(const Thread& leader, std::string_view name, const Descriptor& tile) {
  const uint32_t pattern = kSwizzleRows * tile.swizzle;
  const auto reject = [&](const Rule& rule, const std::string& reason) {
    fail(leader, rule,
         fmt::format("The descriptor of {} names {}, whose pattern has {} bytes, but {}.", name,
                     name_of_swizzle(static_cast<int>(tile.swizzle)), pattern, reason));
  };
  if (tile.stride_offset % pattern != 0) {
    reject(rules::kTileAlignment,
           fmt::format("its groups of 8 rows are {} bytes apart", tile.stride_offset));
  }
  if (tile.start % pattern + kRowBytes <= tile.swizzle) return;
  const uint32_t row_bytes = tile.stride_offset / kSwizzleRows;
  if (tile.start % pattern + kRowBytes <= row_bytes && row_bytes <= kBankRowBytes) {
    reject(
        rules::kSwizzle,
        fmt::format("its start and stride are those of a tile with rows of {} bytes", row_bytes));
  }
  reject(rules::kTileAlignment,
         fmt::format("it starts {} bytes into the pattern", tile.start % pattern));
}

// Whether a copy that the thread has waited for wrote the chunk at `offset`.
bool has_landed(const Thread& thread, int64_t offset) {
  if (offset < 0 || offset >= thread.cluster->shared_bytes) return false;
  const std::vector<Access>& writes = thread.block->history[offset / kChunkBytes].writes;
  return !writes.empty() && writes.back().kind == Access::kTmaLoad && thread.knows(writes.back());
}

// A tile that begins in a stage that has landed, and ends elsewhere, lacks no wait.
void check_extent(const Thread& leader, std::string_view name, const Descriptor& tile, int rows) {
  const int64_t first = tile.chunk(0, 0);
  const int64_t last = tile.chunk(rows - 1, 0);
  if (!has_landed(leader, first) || has_landed(leader, last)) return;
  const Cluster& cluster = *leader.cluster;
  const Access& load = leader.block->history[first / kChunkBytes].writes.back();
  if (last < cluster.shared_bytes) {
    // The rest may come from ordinary stores, or be a slice that is late for the same barrier.
    const std::vector<Access>& writes = leader.block->history[last / kChunkBytes].writes;
    if (writes.empty()
            ? cluster.grid.cluster_blocks > 1
            : writes.back().kind != Access::kTmaLoad || writes.back().agent == load.agent) {
      return;
    }
  }
  fail(leader, rules::kPastTile,
       fmt::format("This reads {} rows of {}, from {} to {}. Only the first of them came with {}",
                   rows, name, name_at(cluster, first), name_at(cluster, last),
                   quote(cluster, load)));
}

// The course's tiles start where their pattern does, and come from one place.
void check_conventions(const Thread& leader, std::string_view name, uint64_t bits, int rows) {
  if ((bits & ~Descriptor::kKnownBits) != 0) {
    fail(
        leader, rules::kOperand,
        fmt::format("The descriptor of {}, {:#018x}, has a base offset or a reserved bit set. Mask "
                    "the address: its high bits hold the block's rank.",
                    name, bits));
  }
  const Descriptor tile(bits);
  if (tile.swizzle != 0) check_pattern(leader, name, tile);
  check_extent(leader, name, tile, rows);
}

void read_tile(Thread& leader, std::string_view name, uint64_t bits, bool transposes, int first_row,
               std::span<OperandRow> rows) {
  const Descriptor tile(bits);
  const int count = static_cast<int>(rows.size());
  const bool is_strict = leader.cluster->grid.is_strict;
  if (is_strict && !transposes) check_conventions(leader, name, bits, first_row + count);
  Block& block = *leader.block;
  const Access access = leader.async_access(Access::kWgmma, leader.warp->group->agent,
                                            leader.warp->wgmmas, static_cast<int>(tile.swizzle));
  const auto read_chunk = [&](int64_t place, void* to) {
    const uint32_t offset = shared_offset(leader, block.shared.data() + place, kChunkBytes);
    access_shared(leader, block, offset, kChunkBytes, access);
    std::memcpy(to, block.shared.data() + offset, kChunkBytes);
    return offset;
  };

  RowOrder order;
  for (int row = 0; row < count && !transposes; ++row) {
    const uint32_t first = read_chunk(tile.chunk(first_row + row, 0), rows[row].data());
    const uint32_t second =
        read_chunk(tile.chunk(first_row + row, kChunkBytes), &rows[row][kChunkBytes]);
    if (is_strict) order.check(leader, access.swizzle, first, second);
  }
  for (int row = 0; row < count && transposes; row += kSwizzleRows) {
    for (size_t k = 0; k < kRowBytes / sizeof(uint16_t); ++k) {
      std::array<uint16_t, kSwizzleRows> elements = {};
      read_chunk(tile.transposed_chunk(first_row + row, static_cast<int>(k)), elements.data());
      for (int i = 0; i < kSwizzleRows; ++i) {
        std::memcpy(&rows[row + i][k * sizeof(uint16_t)], &elements[i], sizeof(uint16_t));
      }
    }
  }
}

void check_width(const Thread& thread, int n) {
  if (n < kColumnStep || n % kColumnStep != 0 || n > kMaxColumns) {
    fail(thread, rules::kOperand,
         fmt::format("A wgmma is a multiple of {} wide, up to {}, not {}.", kColumnStep,
                     kMaxColumns, n));
  }
  // ptxas 13.0 needs this many beside the accumulator, whatever setmaxnreg grants later.
  constexpr int kOtherRegisters = 26;
  const Grid& grid = thread.cluster->grid;
  if (grid.is_strict && n / 2 + kOtherRegisters > grid.entry_registers) {
    fail(thread, rules::kRegisters,
         fmt::format(
             "A wgmma of width {} needs {} registers a thread, and the launch starts with {}.", n,
             n / 2 + kOtherRegisters, grid.entry_registers));
  }
}

// A warp's 16 rows are multiplied at once. Whoever could tell that from a later moment is at fault.
void execute(Thread& leader, const LaneOperands& operands) {
  const Wgmma& wgmma = operands.wgmma;
  Fragment sums = {};
  Fragment a_registers = {};
  for (const Thread* lane : leader.warp->lanes) {
    sums[lane->lane()] = operands_of<LaneOperands>(lane).sums;
    a_registers[lane->lane()] = operands_of<LaneOperands>(lane).a;
  }
  // The warp's own, since the leader may sleep while it reads.
  std::vector<OperandRow>& rows = leader.warp->operand_rows;
  rows.resize(kWarpRows + wgmma.n);
  const std::span a = std::span(rows).first(kWarpRows);
  const std::span b = std::span(rows).subspan(kWarpRows);
  if (operands.a != nullptr) {
    gather_operand(a_registers, kRowBytes, a);
  } else {
    const int first_row = leader.index % kGroupThreads / kWarpLanes * kWarpRows;
    read_tile(leader, "A", wgmma.a, wgmma.transposes_a, first_row, a);
  }
  read_tile(leader, "B", wgmma.b, wgmma.transposes_b, 0, b);
  multiply_into(sums, wgmma.arithmetic, a, b, wgmma.accumulate);
  leader.spend(kWarpRows * kAccessNanoseconds * wgmma.n);
}

}  // namespace

void fence_wgmma(Thread& thread) {
  thread.has_fenced_wgmma = true;
  thread.used_since_fence.reset();
  as_warp(thread, nullptr, [&] { require_full_warp(thread); });
}

void start_wgmma(Thread& thread, const Wgmma& wgmma, uint32_t* sums, uint32_t* a) {
  check_width(thread, wgmma.n);
  if (!thread.has_fenced_wgmma)
    fail(thread, rules::kWgmmaFence, "No fence comes before this wgmma.");
  LaneOperands operands = {wgmma, sums, a};
  as_warp(thread, &operands, [&] {
    require_full_warp(thread);
    Warp& warp = *thread.warp;
    Warpgroup& group = *warp.group;
    const size_t place = warp.wgmmas++ - group.completed;
    if (place == group.pending.size()) group.pending.push_back({.wgmma = wgmma});
    PendingWgmma& pending = group.pending[place];
    for (const Thread* lane : warp.lanes) {
      const auto& own = operands_of<LaneOperands>(lane);
      if (own.wgmma != pending.wgmma) {
        fail(*lane, rules::kDivergence,
             fmt::format("Lane {} gives this wgmma {}, and others of its warpgroup give it {}.",
                         lane->lane(), describe(own.wgmma), describe(pending.wgmma)));
      }
    }
    execute(thread, operands);
    if (++pending.warps == kGroupWarps) {
      if (BlockCounters* counters = counters_of(thread)) {
        ++counters->wgmmas;
        const int depth = kRowBytes / bytes_of(wgmma.arithmetic.a);
        counters->multiplications += int64_t{kWgmmaRows} * wgmma.n * depth;
      }
      for (Thread* waiter : std::exchange(group.waiters, {})) waiter->wake();
    }
  });
}

void commit_wgmmas(Thread& thread) {
  // Shared memory serves a warp in order, so loads from before a wgmma end before it does.
  thread.finish_loads();
  as_warp(thread, nullptr, [&] {
    require_full_warp(thread);
    BlockCounters* const counters = counters_of(thread);
    if (counters != nullptr && thread.index % kGroupThreads < kWarpLanes) {
      ++counters->wgmma_groups;
      if (!thread.warp->groups.empty()) ++counters->overlap.queued_groups;
    }
    thread.warp->groups.push_back(thread.warp->committed = thread.warp->wgmmas);
  });
}

void wait_for_wgmmas(Thread& thread, int pending_groups) {
  as_warp(thread, nullptr, [&] {
    require_full_warp(thread);
    Warp& warp = *thread.warp;
    Warpgroup& group = *warp.group;
    warp.blind_wait = warp.committed < warp.wgmmas ? thread.site : nullptr;
    Time last = 0;
    for (; std::ssize(warp.groups) > pending_groups; warp.groups.pop_front()) {
      last = warp.groups.front();
    }
    while (group.completed < last) {
      if (group.pending.front().warps < kGroupWarps) {
        group.waiters.push_back(&thread);
        thread.sleep(State::kAtWgmma);
        continue;
      }
      group.pending.pop_front();
      ++group.completed;
    }
    thread.learn(group.agent, last);
    warp.awaited = std::max(warp.awaited, last);
    for (Thread* lane : warp.lanes) {
      std::erase_if(lane->accumulators,
                    [&](const Accumulator& held) { return held.wgmma <= last; });
    }
  });
}

void blame_missing_commit(const Thread& thread, Time wgmma, Site site) {
  const Warp& warp = *thread.warp;
  if (warp.blind_wait == nullptr || wgmma <= warp.committed) return;
  Access wait = thread.access(Access::kWgmma);
  wait.site = warp.blind_wait;
  fail(*thread.cluster, wait, rules::kUncommitted,
       "This wait returns at once, because no commit has followed the wgmma:" +
           quote(*thread.cluster, site));
}

void fail_in_flight(const Thread& thread, const Accumulator& held, bool writes) {
  blame_missing_commit(thread, held.wgmma, held.site);
  const bool is_committed = thread.warp->committed >= held.wgmma;
  fail(thread, rules::kAccumulatorInFlight,
       fmt::format("This {} the accumulator of a wgmma that {}:{}", writes ? "writes" : "reads",
                   is_committed ? "no wait has covered" : "was never committed",
                   quote(*thread.cluster, held.site)));
}

void check_wgmmas_at_exit(const Thread& thread) {
  if (thread.accumulators.empty()) return;
  Access wgmma = thread.access(Access::kWgmma);
  wgmma.site = thread.accumulators.back().site;
  blame_missing_commit(thread, thread.accumulators.back().wgmma, wgmma.site);
  fail(*thread.cluster, wgmma, rules::kAccumulatorInFlight,
       "The thread exits while this wgmma is in flight.");
}

}  // namespace emulator
