#include "common/emulator/tma.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/memory.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/tensor_map.h"

namespace emulator {
namespace {

constexpr int kTileAlignment = 128;

// A box of a matrix and its tile in shared memory, all in bytes.
struct Box {
  std::byte* matrix = nullptr;
  int64_t matrix_rows = 0;
  int64_t matrix_width = 0;
  int64_t stride = 0;
  int64_t x = 0;
  int64_t y = 0;
  int rows = 0;
  int width = 0;
  int swizzle = 0;
  uint32_t tile = 0;      // an offset in shared memory
  bool can_race = false;  // the launch may write to the matrix

  // A row that is narrower than the swizzle still takes all of it.
  [[nodiscard]] int pitch() const { return std::max(width, swizzle); }

  // Calls action(shared offset, global address, bytes inside the matrix) for each 16-byte chunk.
  template <typename Action>
  void for_each_chunk(const Action& action) const {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < width; column += kChunkBytes) {
        const bool inside =
            y + row >= 0 && y + row < matrix_rows && x + column >= 0 && x + column < matrix_width;
        action(swizzled(tile + row * pitch() + column, swizzle),
               inside ? matrix + (y + row) * stride + x + column : nullptr,
               inside ? std::min<int64_t>(kChunkBytes, matrix_width - x - column) : 0);
      }
    }
  }
};

Box decode_box(const Thread& thread, const BoxOperands& operands) {
  if (thread.stack.holds(operands.map)) {
    fail(thread, rules::kGridConstant, "This is given the thread's own copy of a tensor map.");
  }
  if (!thread.cluster->grid.parameters.holds(operands.map, sizeof(stepgemm::TensorMap))) {
    check_buffer(thread, operands.map, sizeof(stepgemm::TensorMap), false);
  }
  const auto spec = decode_tensor_map(operands.map);
  if (!spec) {
    fail(thread, rules::kOperand, "This is given a tensor map that the host did not make.");
  }
  const int element = stepgemm::element_bytes(spec->element);
  const Box box = {.matrix = static_cast<std::byte*>(const_cast<void*>(spec->data)),
                   .matrix_rows = spec->rows,
                   .matrix_width = spec->columns * element,
                   .stride = spec->row_stride * element,
                   .x = int64_t{operands.x} * element,
                   .y = operands.y,
                   .rows = spec->box_rows,
                   .width = spec->box_columns * element,
                   .swizzle = spec->swizzle_bytes};
  if (box.x % kChunkBytes != 0) {
    fail(thread, rules::kOperand,
         fmt::format("A box starts on a multiple of {} bytes within a row, not at byte {}.",
                     kChunkBytes, box.x));
  }
  return box;
}

Box place_box(const Thread& thread, const BoxOperands& operands, const void* tile, bool stores) {
  Box box = decode_box(thread, operands);
  box.tile = shared_offset(thread, tile, box.rows * box.pitch());
  const int alignment = std::max(kTileAlignment, kSwizzleRows * box.swizzle);
  if (box.tile % alignment != 0) {
    fail(thread, rules::kTileAlignment,
         fmt::format("The tile at {} starts {} bytes past a multiple of {}.",
                     name_at(*thread.cluster, box.tile), box.tile % alignment, alignment));
  }
  BlockCounters* const counters = counters_of(thread);
  box.for_each_chunk([&](uint32_t /*offset*/, const std::byte* global, int64_t bytes) {
    if (counters != nullptr) (stores ? counters->stores : counters->loads).tma_bytes += bytes;
    if (bytes > 0) box.can_race |= check_buffer(thread, global, bytes, stores);
  });
  thread.spend(kAccessNanoseconds * box.rows * box.width / kChunkBytes);
  return box;
}

void access_tile(Thread& thread, Block& block, const Box& box, const Access& access) {
  box.for_each_chunk([&](uint32_t offset, const std::byte* /*global*/, size_t bytes) {
    // A store does not care what is in the part that it drops.
    if (access.writes() || bytes > 0) {
      access_shared(thread, block, offset, access.writes() ? kChunkBytes : bytes, access);
    }
  });
}

StoreQueue& store_queue(Thread& thread) {
  if (!thread.stores) thread.stores = {thread.cluster->new_agent(), thread.cluster->new_agent()};
  return *thread.stores;
}

// L2's adder flushes subnormals, and has a single NaN.
float add_in_l2(float a, float b) {
  constexpr uint32_t kNan = 0x7FFF'FFFF;
  const auto flushed = [](float x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  };
  const float sum = flushed(flushed(a) + flushed(b));
  return std::isnan(sum) ? std::bit_cast<float>(kNan) : sum;
}

void add_chunk(const std::byte* shared, size_t bytes, std::byte* global) {
  const auto* addends = reinterpret_cast<const float*>(shared);
  auto* sums = reinterpret_cast<float*>(global);
  std::transform(sums, sums + bytes / sizeof(float), addends, sums, add_in_l2);
}

// The data leaves at once. Whoever could tell that from a later moment is in a race.
void start_store(Thread& thread, const BoxOperands& operands, const void* tile, bool adds) {
  thread.maybe_yield();
  if (operands.x < 0 || operands.y < 0) {
    fail(thread, rules::kOperand,
         fmt::format("A store cannot start at ({}, {}), outside its matrix.", operands.x,
                     operands.y));
  }
  const Box box = place_box(thread, operands, tile, true);
  StoreQueue& stores = store_queue(thread);
  Access access =
      thread.async_access(Access::kTmaStore, stores.reading, stores.committed + 1, box.swizzle);
  access_tile(thread, *thread.block, box, access);
  visit(thread, *thread.block, access);

  access.agent = stores.writing;
  if (adds) access.strength = Strength::kAtomic;
  box.for_each_chunk([&](uint32_t offset, std::byte* global, size_t bytes) {
    const std::byte* shared = thread.block->shared.data() + offset;
    thread.cluster->grid.history.record(thread, global, bytes, access, true,
                                        adds ? nullptr : shared);
    if (adds) add_chunk(shared, bytes, global);
  });
}

void read_matrix(Thread& thread, const Box& box, const Access& load) {
  box.for_each_chunk([&](uint32_t /*offset*/, const std::byte* global, size_t bytes) {
    thread.cluster->grid.history.record(thread, global, bytes, load, false);
  });
}

}  // namespace

void check_box(const Thread& thread, const BoxOperands& operands) { decode_box(thread, operands); }

void start_tma_load(Thread& thread, const BoxOperands& operands, const void* tile,
                    const void* barrier, unsigned ranks) {
  thread.maybe_yield();
  const Box box = place_box(thread, operands, tile, false);
  if (ranks == 0) fail(thread, rules::kOperand, "This multicasts to no block.");
  for (; ranks != 0; ranks &= ranks - 1) {
    Block& block = block_of_rank(thread, std::countr_zero(ranks));
    start_copy(
        thread, block, barrier, thread.async_access(Access::kTmaLoad, 0, 0, box.swizzle),
        box.rows * box.width,
        [&](const Access& access) {
          access_tile(thread, block, box, access);
          if (box.can_race && std::has_single_bit(ranks)) read_matrix(thread, box, access);
        },
        [box, shared = block.shared.data()] {
          box.for_each_chunk([&](uint32_t offset, const std::byte* global, size_t bytes) {
            std::fill(std::copy_n(global, bytes, shared + offset), shared + offset + kChunkBytes,
                      std::byte{0});
          });
        });
  }
}

void start_tma_store(Thread& thread, const BoxOperands& operands, const void* tile) {
  start_store(thread, operands, tile, false);
}

void start_tma_reduce_add(Thread& thread, const BoxOperands& operands, const void* tile) {
  const auto spec = decode_tensor_map(operands.map);
  if (spec && spec->element != stepgemm::Element::kFp32) {
    fail(thread, rules::kOperand, "The emulator adds only FP32, and this map has another type.");
  }
  start_store(thread, operands, tile, true);
}

void commit_tma_stores(Thread& thread) { ++store_queue(thread).committed; }

void wait_for_tma_stores(Thread& thread, int pending_groups) {
  if (!thread.stores || thread.stores->committed <= static_cast<Time>(pending_groups)) return;
  thread.learn(thread.stores->reading, thread.stores->committed - pending_groups);
}

}  // namespace emulator
