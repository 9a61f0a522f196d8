#include "common/emulator/hand_swizzle.h"

#include <cstring>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

bool are_equal(const std::byte* a, const std::byte* b) {
  return std::memcmp(a, b, kChunkBytes) == 0;
}

}  // namespace

int swizzle_of_rows(const std::array<uint32_t, kSwizzleRows>& offsets) {
  int found = Access::kUnknownSwizzle;
  for (const int width : {0, 32, 64, 128}) {
    // A swizzle undoes itself.
    const auto step = [&](int row) {
      return swizzled(offsets.at(row), width) - swizzled(offsets.at(row - 1), width);
    };
    bool is_even = true;
    for (int row = 2; row < kSwizzleRows; ++row) is_even = is_even && step(row) == step(1);
    if (!is_even) continue;
    if (found != Access::kUnknownSwizzle) return Access::kUnknownSwizzle;
    found = width;
  }
  return found;
}

void RowOrder::check(const Thread& leader, int swizzle, uint32_t first, uint32_t second) {
  const Block& block = *leader.block;
  const std::byte* first_source = block.history[first / kChunkBytes].likely_source;
  const std::byte* second_source = block.history[second / kChunkBytes].likely_source;
  if (first_source == nullptr || second_source == nullptr) return;
  if (second_source - first_source == kChunkBytes) has_straight_row_ = true;
  if (first_source - second_source == kChunkBytes && !are_equal(first_source, second_source) &&
      are_equal(first_source, block.shared.data() + first) &&
      are_equal(second_source, block.shared.data() + second)) {
    swapped_chunk_ = first;
  }
  if (!has_straight_row_ || !swapped_chunk_) return;
  const Cluster& cluster = *leader.cluster;
  fail(leader, rules::kSwizzle,
       fmt::format("This reads with {}, and finds the 16-byte chunks of some rows in the wrong "
                   "order. One of them is at {}, from {}",
                   name_of_swizzle(swizzle), name_at(cluster, *swapped_chunk_),
                   quote(cluster, block.history[*swapped_chunk_ / kChunkBytes].writes.back())));
}

}  // namespace emulator
