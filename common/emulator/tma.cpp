#include "common/emulator/tma.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/float_formats.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/memory.h"
#include "common/emulator/shared_memory.h"

namespace emulator {
namespace {

constexpr int kTileAlignment = 128;

int box_steps(const Tensor& tensor, int dimension) {
  return (tensor.box[dimension] + tensor.steps[dimension] - 1) / tensor.steps[dimension];
}

// Where one row of the box would start if it were in column 0. Null if it is outside the tensor.
std::byte* row_of_box(const Tensor& tensor, const BoxOperands& operands, int64_t row) {
  auto* start = static_cast<std::byte*>(const_cast<void*>(tensor.data));
  for (int i = 1; i < tensor.dimensions; row /= box_steps(tensor, i++)) {
    const uint64_t place = operands.start[i] + row % box_steps(tensor, i) * tensor.steps[i];
    if (place >= tensor.sizes[i]) return nullptr;
    start += place * tensor.strides[i - 1];
  }
  return start;
}

uint32_t tile_offset(const Thread& thread, const void* tile, size_t bytes, int alignment) {
  const uint32_t offset = shared_offset(thread, block_holding(thread, tile), tile, bytes);
  if (offset % alignment != 0) {
    fail(thread, alignment == kChunkBytes ? rules::kMisaligned : rules::kTileAlignment,
         fmt::format("The tile at {} starts {} bytes past a multiple of {}.",
                     name_at(*thread.cluster, offset), offset % alignment, alignment));
  }
  return offset;
}

int64_t bytes_in(const Transfer& transfer) {
  int64_t sum = 0;
  for (const auto& chunk : transfer.chunks) sum += chunk.bytes;
  return sum;
}

// False if the launch only reads this part of global memory, so that nothing can race there.
bool check_global_part(const Thread& thread, const Transfer& transfer, bool stores) {
  BlockCounters* const counters = counters_of(thread);
  bool can_race = false;
  for (const auto& [global, offset, bytes] : transfer.chunks) {
    if (counters != nullptr) (stores ? counters->stores : counters->loads).tma_bytes += bytes;
    if (bytes > 0) can_race |= check_buffer(thread, global, bytes, stores);
  }
  thread.spend(kAccessNanoseconds * std::ssize(transfer.chunks));
  return can_race;
}

void count_load(const Thread& thread, const Transfer& load) {
  BlockCounters* const counters = counters_of(thread);
  if (counters == nullptr || load.chunks.empty()) return;
  const auto [last, is_first] = thread.warp->last_boxes.emplace(load.map, 0);
  const std::vector<Access>& reads = thread.block->history[last->second / kChunkBytes].reads;
  const bool was_used =
      std::ranges::any_of(reads, [&](const Access& read) { return thread.knows(read); });
  if (!is_first && !was_used) ++counters->overlap.early_loads;
  last->second = load.chunks[0].offset;
  if (thread.warp->wgmmas > 0) ++counters->overlap.loads_by_multipliers;
  if (!thread.has_waited_for_grid) ++counters->overlap.loads_before_wait;
  counters->boxes.push_back({load.chunks[0].global, bytes_in(load)});
}

void round_to_tf32(std::byte* data, size_t bytes) {
  for (float& value : std::span(reinterpret_cast<float*>(data), bytes / sizeof(float))) {
    value = std::bit_cast<float>(bits_of(kTfloat32, value) << (kFloat32.bits() - kTfloat32.bits()));
  }
}

void land(const Transfer& transfer, std::byte* shared) {
  for (const auto& [global, offset, bytes] : transfer.chunks) {
    std::ranges::copy(transfer.padding, shared + offset);
    std::copy_n(global, bytes, shared + offset);
    if (transfer.element >= TensorElement::kTf32) round_to_tf32(shared + offset, bytes);
  }
}

StoreQueue& store_queue(Thread& thread) {
  if (!thread.stores) thread.stores = {thread.cluster->new_agent(), thread.cluster->new_agent()};
  return *thread.stores;
}

}  // namespace

Tensor tensor_of(const Thread& thread, const BoxOperands& operands) {
  if (thread.owns(operands.map)) {
    fail(thread, rules::kGridConstant, "This is given the thread's own copy of a tensor map.");
  }
  if (!thread.cluster->grid.is_constant(operands.map, sizeof(stepgemm::TensorMap))) {
    check_buffer(thread, operands.map, sizeof(stepgemm::TensorMap), false);
  }
  const auto tensor = decode_tensor_map(operands.map);
  if (!tensor) {
    fail(thread, rules::kOperand, "This is given a tensor map that the host did not make.");
  }
  if (const std::string what = tensor->objection(); !what.empty()) {
    fail(thread, rules::kTensorMap, what);
  }
  if (operands.dimensions != 0 && operands.dimensions != tensor->dimensions) {
    fail(thread, rules::kOperand,
         fmt::format("This gives {} for a map of {}.", counted(operands.dimensions, "coordinate"),
                     counted(tensor->dimensions, "dimension")));
  }
  if (const int64_t x = int64_t{operands.start[0]} * tensor->element_bytes();
      x % kChunkBytes != 0) {
    fail(thread, rules::kOperand,
         fmt::format("A box starts on a multiple of {} bytes within a row, not at byte {}.",
                     kChunkBytes, x));
  }
  return *tensor;
}

Transfer box_transfer(const Thread& thread, const BoxOperands& operands, const void* tile,
                      Direction direction) {
  const Tensor tensor = tensor_of(thread, operands);
  if (direction == Direction::kStore && std::ranges::min(operands.start) < 0) {
    fail(thread, rules::kOperand,
         fmt::format("A store cannot start at ({}), outside its tensor.",
                     fmt::join(std::span(operands.start).first(tensor.dimensions), ", ")));
  }
  const int element = tensor.element_bytes();
  const int width = tensor.box[0] * element;
  // A row that is narrower than the swizzle still takes all of it.
  const int pitch = std::max<int>(width, tensor.swizzle);
  int64_t rows = 1;
  for (int i = 1; i < tensor.dimensions; ++i) rows *= box_steps(tensor, i);
  // The card swizzles addresses, so a tile can also start in the middle of the pattern.
  const int pattern = thread.cluster->grid.is_strict ? kSwizzleRows * tensor.swizzle : 0;
  const uint32_t first = tile_offset(thread, tile, rows * pitch, std::max(kTileAlignment, pattern));

  Transfer transfer = {.chunks = {}, .swizzle = tensor.swizzle, .element = tensor.element};
  transfer.map = operands.map;
  if (tensor.fills_nan) {
    constexpr uint16_t kNanInAnyFormat = 0x7FF7;
    std::fill_n(reinterpret_cast<uint16_t*>(transfer.padding.data()), kChunkBytes / 2,
                kNanInAnyFormat);
  }
  const auto row_bytes = static_cast<int64_t>(tensor.sizes[0]) * element;
  transfer.chunks.reserve(rows * width / kChunkBytes);
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* const start = row_of_box(tensor, operands, row);
    for (int column = 0; column < width; column += kChunkBytes) {
      const int64_t x = int64_t{operands.start[0]} * element + column;
      const bool is_inside = start != nullptr && x >= 0 && x < row_bytes;
      // A load stops at the end of a row. A store goes on to the end of that chunk.
      const int64_t bytes = direction == Direction::kStore
                                ? kChunkBytes
                                : std::min<int64_t>(kChunkBytes, row_bytes - x);
      transfer.chunks.push_back({is_inside ? start + x : nullptr,
                                 swizzled(first + row * pitch + column, tensor.swizzle),
                                 is_inside ? static_cast<uint32_t>(bytes) : 0});
    }
  }
  return transfer;
}

Transfer plain_transfer(const Thread& thread, const void* global, const void* tile,
                        uint32_t bytes) {
  if ((reinterpret_cast<uintptr_t>(global) | bytes) % kChunkBytes != 0) {
    fail(thread, rules::kMisaligned,
         fmt::format("A bulk copy's size and addresses are multiples of {} bytes. This has {} "
                     "bytes, at {}.",
                     kChunkBytes, bytes, describe_place(thread.cluster->grid.buffers, global)));
  }
  const uint32_t first = tile_offset(thread, tile, bytes, kChunkBytes);
  Transfer transfer;
  for (uint32_t done = 0; done < bytes; done += kChunkBytes) {
    transfer.chunks.push_back(
        {static_cast<std::byte*>(const_cast<void*>(global)) + done, first + done, kChunkBytes});
  }
  return transfer;
}

void start_tma_load(Thread& thread, Transfer transfer, const void* barrier, unsigned ranks) {
  if (ranks == 0) fail(thread, rules::kOperand, "This multicasts to no block.");
  const auto load = std::make_shared<const Transfer>(std::move(transfer));
  bool can_race = check_global_part(thread, *load, false);
  count_load(thread, *load);
  for_each_bit(ranks, [&](int rank) {
    Block& block = block_of_rank(thread, rank);
    start_copy(
        thread, in_block(thread, barrier, rank),
        thread.async_access(Access::kTmaLoad, 0, 0, load->swizzle),
        static_cast<int>(load->chunks.size()) * kChunkBytes,
        [&](const Access& access) {
          for (const auto& [global, offset, bytes] : load->chunks) {
            access_shared(thread, block, offset, kChunkBytes, access);
            if (can_race)
              thread.cluster->grid.history->record(thread, global, bytes, access, false);
          }
        },
        [load, shared = block.shared.data()] { land(*load, shared); });
    can_race = false;  // global memory is read once
  });
}

// L2's adder has a single NaN. Unlike atomicAdd, it keeps the subnormals of an FP32 tensor.
void add_floats_in_l2(std::byte* global, const std::byte* shared, size_t bytes) {
  const std::span sums(reinterpret_cast<float*>(global), bytes / sizeof(float));
  std::transform(sums.begin(), sums.end(), reinterpret_cast<const float*>(shared), sums.begin(),
                 [](float a, float b) {
                   return std::isnan(a + b) ? std::bit_cast<float>(kFloat32.nan()) : a + b;
                 });
}

// The data leaves at once. Whoever could tell that from a later moment is in a race.
void start_tma_store(Thread& thread, const Transfer& transfer, const Reduction& reduce) {
  check_global_part(thread, transfer, true);
  BlockCounters* const counters = counters_of(thread);
  if (counters != nullptr && thread.warp->wgmmas > thread.warp->awaited) {
    counters->overlap.hidden_store_bytes += bytes_in(transfer);
  }
  StoreQueue& stores = store_queue(thread);
  Access access = thread.async_access(Access::kTmaStore, stores.reading, stores.committed + 1,
                                      transfer.swizzle);
  // A store does not care what is in the part that it drops.
  for (const auto& [global, offset, bytes] : transfer.chunks) {
    access_shared(thread, *thread.block, offset, bytes, access);
  }
  visit(thread, *thread.block, access);

  access.agent = stores.writing;
  if (reduce) access.strength = Strength::kAtomic;
  for (const auto& [global, offset, bytes] : transfer.chunks) {
    const std::byte* shared = thread.block->shared.data() + offset;
    thread.cluster->grid.history->record(thread, global, bytes, access, true,
                                         reduce ? nullptr : shared);
    if (reduce) reduce(global, shared, bytes);
  }
}

void commit_tma_stores(Thread& thread) { ++store_queue(thread).committed; }

void wait_for_tma_stores(Thread& thread, int pending_groups, bool only_reads) {
  if (!thread.stores || thread.stores->committed <= static_cast<Time>(pending_groups)) return;
  const Time complete = thread.stores->committed - pending_groups;
  thread.learn(thread.stores->reading, complete);
  if (!only_reads) thread.learn(thread.stores->writing, complete);
}

}  // namespace emulator
