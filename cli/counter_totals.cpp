#include "cli/counter_totals.h"

#include <fmt/format.h>

#include <algorithm>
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
    const int64_t tiles = uses_wgmma ? tiles_of(block, kernel, shape) : 1;
    totals.tiles += tiles;
    tiles_on_sm[totals.blocks++ % sm_count] += tiles;
  }
  totals.fewest_tiles_on_an_sm = std::ranges::min(tiles_on_sm);
  totals.most_tiles_on_an_sm = std::ranges::max(tiles_on_sm);
  totals.wave_occupancy = static_cast<double>(totals.tiles) /
                          static_cast<double>(totals.most_tiles_on_an_sm * sm_count);
  return totals;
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
  return table.take();
}

}  // namespace stepgemm
