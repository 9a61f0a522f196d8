#include "common/emulator/wgmma.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/emulator/fault.h"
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

// A shared-memory descriptor of a K-major tile, in bytes.
struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)),
        leading_offset(field(bits, 16)),
        stride_offset(field(bits, 32)),
        swizzle(std::array{0, 128, 64, 32}[bits >> 62]) {}

  static constexpr uint64_t kFieldMask = 0x3FFF;
  static constexpr uint64_t kKnownBits =
      kFieldMask | kFieldMask << 16 | kFieldMask << 32 | uint64_t{3} << 62;
  static uint32_t field(uint64_t bits, int shift) {
    return (bits >> shift & kFieldMask) * kChunkBytes;
  }

  // The offset in the block's buffer of the chunk that holds byte `k` of `row`.
  [[nodiscard]] int64_t chunk(int row, int k) const {
    const uint32_t group = start + row / kSwizzleRows * stride_offset;
    const uint32_t address =
        swizzle == 0 ? group + row % kSwizzleRows * kChunkBytes + k / kChunkBytes * leading_offset
                     : swizzled(group + row % kSwizzleRows * swizzle + k, swizzle);
    return int64_t{address} - kSharedStart;
  }

  uint32_t start;
  uint32_t leading_offset;
  uint32_t stride_offset;
  uint32_t swizzle;
};

struct LaneOperands {
  Wgmma wgmma;
  float* accumulator;
};

// The thread's watched words that these bytes lie in, as [first, last).
std::pair<size_t, size_t> watched_words(const Thread& thread, const void* address, size_t bytes) {
  const size_t depth =
      thread.stack.begin + thread.stack.size - reinterpret_cast<uintptr_t>(address);
  return {(depth - std::min(bytes, depth)) / sizeof(float),
          std::min((depth + sizeof(float) - 1) / sizeof(float), Thread::kWatchedWords)};
}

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

void read_tile(Thread& leader, std::string_view name, uint64_t bits, int first_row, int rows) {
  const Descriptor tile(bits);
  if ((bits & ~Descriptor::kKnownBits) != 0) {
    fail(
        leader, rules::kOperand,
        fmt::format("The descriptor of {}, {:#018x}, has a base offset or a reserved bit set. Mask "
                    "the address: its high bits hold the block's rank.",
                    name, bits));
  }
  if (tile.swizzle != 0) check_pattern(leader, name, tile);
  check_extent(leader, name, tile, first_row + rows);
  Block& block = *leader.block;
  const Access access = leader.async_access(Access::kWgmma, leader.warp->group->agent,
                                            leader.warp->wgmmas, static_cast<int>(tile.swizzle));
  RowOrder order;
  for (int row = first_row; row < first_row + rows; ++row) {
    const auto read_chunk = [&](int k) {
      const uint32_t offset =
          shared_offset(leader, block.shared.data() + tile.chunk(row, k), kChunkBytes);
      access_shared(leader, block, offset, kChunkBytes, access);
      return offset;
    };
    const uint32_t first = read_chunk(0);
    order.check(leader, access.swizzle, first, read_chunk(kChunkBytes));
  }
}

void claim_accumulator(Thread& lane, const float* accumulator, int n) {
  const AddressRange registers = {reinterpret_cast<uintptr_t>(accumulator), n / 2 * sizeof(float)};
  if (!lane.stack.holds(accumulator, registers.size)) {
    fail(lane, rules::kOperand, "An accumulator must be a local variable, to be in registers.");
  }
  if (!lane.has_fenced_wgmma) fail(lane, rules::kWgmmaFence, "No fence comes before this wgmma.");
  for (auto [word, end] = watched_words(lane, accumulator, registers.size); word < end; ++word) {
    if (lane.used_since_fence[word]) {
      fail(lane, rules::kWgmmaFence, "This accumulator was read or written since the last fence.");
    }
  }
  std::erase_if(lane.accumulators, [&](const Accumulator& older) {
    return older.registers.begin == registers.begin && older.registers.size == registers.size;
  });
  lane.accumulators.push_back({registers, lane.warp->wgmmas + 1, lane.site});
}

void check_width(const Thread& thread, int n) {
  if (n % kColumnStep != 0 || n > kMaxColumns) {
    fail(thread, rules::kOperand,
         fmt::format("A wgmma is a multiple of {} wide, up to {}, not {}.", kColumnStep,
                     kMaxColumns, n));
  }
  // ptxas 13.0 needs this many beside the accumulator, whatever setmaxnreg grants later.
  constexpr int kOtherRegisters = 26;
  const int registers = thread.cluster->grid.entry_registers;
  if (n / 2 + kOtherRegisters > registers) {
    fail(thread, rules::kRegisters,
         fmt::format(
             "A wgmma of width {} needs {} registers a thread, and the launch starts with {}.", n,
             n / 2 + kOtherRegisters, registers));
  }
}

void gather_rows(const Block& block, uint64_t bits, int first_row, std::span<OperandRow> rows) {
  const Descriptor tile(bits);
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int k = 0; k < kRowBytes; k += kChunkBytes) {
      std::memcpy(&rows[row][k], block.shared.data() + tile.chunk(first_row + row, k), kChunkBytes);
    }
  }
}

// A warp's 16 rows are multiplied at once. Whoever could tell that from a later moment is at fault.
void execute(const Thread& leader, const Wgmma& wgmma, int first_row) {
  // Not on the stack, of which each fiber would then touch 20 KiB more.
  static thread_local std::array<OperandRow, kWarpRows> a;
  static thread_local std::array<OperandRow, kMaxColumns> all_b;
  static thread_local std::array<SlabColumn, kMaxColumns> all_d;
  const std::span b = std::span(all_b).first(wgmma.n);
  const std::span d = std::span(all_d).first(wgmma.n);
  gather_rows(*leader.block, wgmma.a, first_row, a);
  gather_rows(*leader.block, wgmma.b, 0, b);
  const auto multiply = wgmma.is_bf16 ? multiply_bf16 : multiply_e4m3;

  for (int lower = 0; lower < kWarpRows / kSlabRows; ++lower) {
    // Four lanes share a row. Of every 8 columns each holds two, and then the two 8 rows below.
    const auto for_each_element = [&](const auto& action) {
      for (int lane = 0; lane < kWarpLanes; ++lane) {
        float* const own = operands_of<LaneOperands>(leader.warp->lanes[lane]).accumulator;
        for (int column = lane % 4 * 2, i = 2 * lower; column < wgmma.n;
             column += kColumnStep, i += 4) {
          action(own[i], d[column][lane / 4]);
          action(own[i + 1], d[column + 1][lane / 4]);
        }
      }
    };
    for_each_element([&](float value, float& element) { element = wgmma.accumulate ? value : 0; });
    multiply(std::span(a).subspan(lower * kSlabRows).first<kSlabRows>(), b, d);
    for_each_element([](float& value, float element) { value = element; });
  }
  leader.spend(kWarpRows * kAccessNanoseconds * wgmma.n);
}

}  // namespace

void fence_wgmma(Thread& thread) {
  thread.has_fenced_wgmma = true;
  thread.used_since_fence.reset();
  as_warp(thread, nullptr, [&] { require_full_warp(thread); });
}

void start_wgmma(Thread& thread, const Wgmma& wgmma, float* accumulator) {
  check_width(thread, wgmma.n);
  claim_accumulator(thread, accumulator, wgmma.n);
  const LaneOperands operands = {wgmma, accumulator};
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
    const int first_row = thread.index % kGroupThreads / kWarpLanes * kWarpRows;
    read_tile(thread, "A", wgmma.a, first_row, kWarpRows);
    read_tile(thread, "B", wgmma.b, 0, wgmma.n);
    execute(thread, wgmma, first_row);
    if (++pending.warps == kGroupWarps) {
      if (BlockCounters* counters = counters_of(thread)) {
        ++counters->wgmmas;
        const int depth = wgmma.is_bf16 ? kRowBytes / 2 : kRowBytes;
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

void access_registers(Thread& thread, const void* address, size_t bytes, bool writes) {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  for (const Accumulator& held : thread.accumulators) {
    if (begin >= held.registers.begin + held.registers.size ||
        begin + bytes <= held.registers.begin) {
      continue;
    }
    blame_missing_commit(thread, held.wgmma, held.site);
    const bool is_committed = thread.warp->committed >= held.wgmma;
    fail(thread, rules::kAccumulatorInFlight,
         fmt::format("This {} the accumulator of a wgmma that {}:{}", writes ? "writes" : "reads",
                     is_committed ? "no wait has covered" : "was never committed",
                     quote(*thread.cluster, held.site)));
  }
  for (auto [word, end] = watched_words(thread, address, bytes); word < end; ++word) {
    thread.used_since_fence[word] = true;
  }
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
