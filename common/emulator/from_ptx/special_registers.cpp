#include "common/emulator/from_ptx/special_registers.h"

#include <map>

#include "common/emulator/from_ptx/decoder.h"

namespace emulator::from_ptx {
namespace {

template <typename Value>
using Table = std::map<std::string_view, Value (*)(const Thread&, const Grid&)>;

// Each line names only what it uses.
#define OF_THREAD(value)                                                                   \
  []([[maybe_unused]] const Thread& thread, [[maybe_unused]] const Grid& grid) -> Result { \
    return value;                                                                          \
  }

Table<Place> registers_with_axes() {
  using Result = Place;
  return {
      {"%tid", OF_THREAD(grid.geometry.block.place_of(thread.index))},
      {"%ntid", OF_THREAD(grid.geometry.block.sides)},
      {"%ctaid",
       OF_THREAD(grid.geometry.place_of_block(thread.cluster->block_index(*thread.block)))},
      {"%nctaid", OF_THREAD(grid.geometry.grid.sides)},
      {"%clusterid", OF_THREAD(grid.geometry.clusters().place_of(thread.cluster->index))},
      {"%nclusterid", OF_THREAD(grid.geometry.clusters().sides)},
      {"%cluster_ctaid", OF_THREAD(grid.geometry.cluster.place_of(thread.block->rank))},
      {"%cluster_nctaid", OF_THREAD(grid.geometry.cluster.sides)},
  };
}

Table<uint64_t> plain_registers() {
  using Result = uint64_t;
  return {
      {"WARP_SZ", OF_THREAD(kWarpLanes)},
      {"%laneid", OF_THREAD(thread.lane())},
      {"%warpid", OF_THREAD(thread.index / kWarpLanes)},
      {"%nwarpid", OF_THREAD(kSmThreads / kWarpLanes)},
      {"%smid", OF_THREAD(thread.cluster->block_index(*thread.block) % grid.sm_count)},
      {"%nsmid", OF_THREAD(grid.sm_count)},
      {"%cluster_ctarank", OF_THREAD(thread.block->rank)},
      {"%cluster_nctarank", OF_THREAD(grid.cluster_blocks)},
      {"%is_explicit_cluster", OF_THREAD(grid.cluster_blocks > 1)},
      {"%lanemask_eq", OF_THREAD(1U << thread.lane())},
      {"%lanemask_lt", OF_THREAD(low_bits(thread.lane()))},
      {"%lanemask_le", OF_THREAD(low_bits(thread.lane() + 1))},
      {"%lanemask_ge", OF_THREAD(~low_bits(thread.lane()))},
      {"%lanemask_gt", OF_THREAD(~low_bits(thread.lane() + 1))},
      {"%dynamic_smem_size", OF_THREAD(grid.shared_bytes - grid.shared_layout.buffer_offset)},
      {"%total_smem_size",
       OF_THREAD(grid.shared_bytes - grid.shared_layout.buffer_offset + grid.shared_layout.bytes)},
      // Cooperative groups find the counter of grid.sync() through these.
      {"%envreg1", OF_THREAD(reinterpret_cast<uintptr_t>(grid.workspace) >> kU32.bits)},
      {"%envreg2", OF_THREAD(reinterpret_cast<uintptr_t>(grid.workspace))},
  };
}

#undef OF_THREAD

}  // namespace

Routine::Value special_register(std::string_view name) {
  static const auto kWithAxes = registers_with_axes();
  static const auto kPlain = plain_registers();
  if (kPlain.contains(name)) {
    return [value = kPlain.at(name)](const Context& context) {
      return value(context.thread, context.thread.cluster->grid);
    };
  }
  const std::string_view stem = name.substr(0, name.find('.'));
  const size_t axis = std::string_view("xyz").find(name.back());
  if (kWithAxes.contains(stem) && name.size() == stem.size() + 2 &&
      axis != std::string_view::npos) {
    return [place = kWithAxes.at(stem), axis](const Context& context) {
      return place(context.thread, context.thread.cluster->grid)[axis];
    };
  }
  for (const std::string_view start :
       {"%envreg", "%pm", "%gridid", "%reserved_smem", "%aggr_smem", "%current_graph"}) {
    if (name.starts_with(start)) throw NotModelled{std::string(name)};
  }
  return {};
}

}  // namespace emulator::from_ptx
