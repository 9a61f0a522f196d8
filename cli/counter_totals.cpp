#include "cli/counter_totals.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include "common/table.h"

namespace stepgemm {
namespace {

using emulator::BlockCounters;
using emulator::Traffic;

void add(Traffic& sum, const Traffic& more) {
  sum.thread_bytes += more.thread_bytes;
  sum.sectors += more.sectors;
  sum.tma_bytes += more.tma_bytes;
  sum.bank_conflicts += more.bank_conflicts;
}

void add(emulator::Overlap& sum, const emulator::Overlap& more) {
  sum.early_loads += more.early_loads;
  sum.queued_groups += more.queued_groups;
  sum.hidden_store_bytes += more.hidden_store_bytes;
  sum.loads_before_wait += more.loads_before_wait;
  sum.loads_by_multipliers += more.loads_by_multipliers;
  sum.late_barriers += more.late_barriers;
}

// Blocks that run side by side keep about in step, so L2 serves all but one of them.
int64_t distinct_bytes(const emulator::Counters& counters, int sm_count) {
  std::set<std::tuple<size_t, size_t, const void*>> seen;
  int64_t bytes = 0;
  for (size_t block = 0; block < counters.size(); ++block) {
    for (size_t place = 0; const auto& box : counters[block].boxes) {
      if (seen.emplace(block / sm_count, place++, box.first).second) bytes += box.bytes;
    }
  }
  return bytes;
}

// Only a persistent block has several, and its wgmmas tell how many.
int64_t tiles_of(const BlockCounters& block, const Kernel& kernel, const Shape& shape) {
  const int64_t tile = int64_t{kernel.exported("kBlockM")} * kernel.exported("kBlockN");
  return ceil_div(block.multiplications, tile * k_blocks(shape) * kScaleBlock);
}

}  // namespace

CounterTotals total_counters(const emulator::Counters& counters, const Kernel& kernel,
                             const Shape& shape, int sm_count) {
  CounterTotals totals;
  // Grouped kernels start a block for each tile that there could be, and some then find none.
  const bool uses_wgmma = std::ranges::any_of(counters, &BlockCounters::wgmmas);
  std::vector<int64_t> tiles_on_sm(sm_count);
  for (const BlockCounters& block : counters) {
    add(totals.sum.loads, block.loads);
    add(totals.sum.stores, block.stores);
    totals.sum.wgmmas += block.wgmmas;
    totals.sum.multiplications += block.multiplications;
    totals.sum.wgmma_groups += block.wgmma_groups;
    totals.sum.shuffles += block.shuffles;
    add(totals.sum.overlap, block.overlap);
    const int64_t tiles = uses_wgmma ? tiles_of(block, kernel, shape) : 1;
    totals.tiles += tiles;
    tiles_on_sm[totals.blocks++ % sm_count] += tiles;
  }
  totals.distinct_bytes = distinct_bytes(counters, sm_count);
  totals.fewest_tiles_on_an_sm = std::ranges::min(tiles_on_sm);
  totals.most_tiles_on_an_sm = std::ranges::max(tiles_on_sm);
  totals.wave_occupancy = static_cast<double>(totals.tiles) /
                          static_cast<double>(totals.most_tiles_on_an_sm * sm_count);
  return totals;
}

std::vector<NamedCount> counts_of_order(const CounterTotals& totals) {
  const emulator::Overlap& overlap = totals.sum.overlap;
  return {{"distinct bytes of a wave", "distinct_bytes", totals.distinct_bytes},
          {"loads that run ahead", "early_loads", overlap.early_loads},
          {"loads by multiplying warps", "loads_by_multipliers", overlap.loads_by_multipliers},
          {"wgmma groups", "wgmma_groups", totals.sum.wgmma_groups},
          {"queued wgmma groups", "queued_groups", overlap.queued_groups},
          {"bytes stored under wgmmas", "hidden_store_bytes", overlap.hidden_store_bytes},
          {"loads before the grid wait", "loads_before_wait", overlap.loads_before_wait},
          {"barriers set up late", "late_barriers", overlap.late_barriers},
          {"shuffles", "shuffles", totals.sum.shuffles}};
}

std::string describe_counters(const CounterTotals& totals) {
  Table table("<<>>");  // the first column is an indent
  table.add("", "", "loads", "stores");
  const auto traffic = [&](std::string_view name, int64_t Traffic::* field) {
    table.add("", name, fmt::group_digits(totals.sum.loads.*field),
              fmt::group_digits(totals.sum.stores.*field));
  };
  traffic("global bytes, by threads", &Traffic::thread_bytes);
  traffic("  in 32-byte sectors", &Traffic::sectors);
  traffic("global bytes, by TMA", &Traffic::tma_bytes);
  traffic("bank conflicts", &Traffic::bank_conflicts);
  table.add("", "wgmmas", fmt::group_digits(totals.sum.wgmmas));
  table.add("", "  their multiplications", fmt::group_digits(totals.sum.multiplications));
  table.add("", "blocks", fmt::group_digits(totals.blocks));
  table.add("", "tiles", fmt::group_digits(totals.tiles));
  table.add("", "tiles for each SM",
            fmt::format("{} to {}", totals.fewest_tiles_on_an_sm, totals.most_tiles_on_an_sm));
  table.add("", "wave occupancy", percent(totals.wave_occupancy));
  for (const NamedCount& count : counts_of_order(totals)) {
    table.add("", count.name, fmt::group_digits(count.value));
  }
  return table.take();
}

}  // namespace stepgemm
