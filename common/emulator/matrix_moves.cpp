#include "common/emulator/matrix_moves.h"

#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/hand_swizzle.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/warp_sync.h"

namespace emulator {
namespace {

constexpr int kMatrixSide = 8;
constexpr int kElementBytes = 2;

uint32_t row_offset(const Thread& lane) {
  const uint32_t offset = shared_offset(lane, operands_of<MatrixMove>(&lane).row, kChunkBytes);
  if (offset % kChunkBytes != 0) {
    fail(lane, rules::kMisaligned,
         fmt::format("This moves {} bytes at shared offset {}.", kChunkBytes, offset));
  }
  return offset;
}

int swizzle_of_first_matrix(const std::vector<Thread*>& lanes) {
  std::array<uint32_t, kMatrixSide> offsets = {};
  for (int row = 0; row < kMatrixSide; ++row) offsets.at(row) = row_offset(*lanes[row]);
  return swizzle_of_rows(offsets);
}

// A row is charged to the lane that points at it. So after a store, the other lanes may read it, or
// hand it to TMA, only when they have synchronized with that lane.
void move_rows(Thread& leader, const MatrixMove& move, bool stores) {
  require_full_warp(leader);
  const std::vector<Thread*>& lanes = leader.warp->lanes;
  const int swizzle =
      leader.cluster->grid.is_strict ? swizzle_of_first_matrix(lanes) : Access::kUnknownSwizzle;
  for (int pointing = 0; pointing < move.matrices * kMatrixSide; ++pointing) {
    Thread& lane = *lanes[pointing];
    lane.known = leader.known;
    Access access = lane.access(stores ? Access::kStore : Access::kLoad);
    access.swizzle = swizzle;
    access_shared(lane, *leader.block, row_offset(lane), kChunkBytes, access);
    auto* const memory = static_cast<std::byte*>(operands_of<MatrixMove>(&lane).row);
    count_access(lane, WarpRequests::Space::kShared, memory, kChunkBytes, stores);

    const int row = pointing % kMatrixSide;
    for (int column = 0; column < kMatrixSide; ++column) {
      const int element = move.transposes ? column * kMatrixSide + row : row * kMatrixSide + column;
      uint32_t& pair =
          operands_of<MatrixMove>(lanes[element / 2]).registers[pointing / kMatrixSide];
      std::byte* in_register = reinterpret_cast<std::byte*>(&pair) + element % 2 * kElementBytes;
      std::byte* in_memory = memory + ptrdiff_t{column} * kElementBytes;
      std::memcpy(stores ? in_memory : in_register, stores ? in_register : in_memory,
                  kElementBytes);
    }
    leader.settle_stores();
  }
}

}  // namespace

// Shared memory serves a warp in order, and much code relies on that around these instructions.
void load_matrices(Thread& thread, MatrixMove& move) {
  as_warp<Stores::kPublished>(thread, &move, [&] { move_rows(thread, move, false); });
}

void store_matrices(Thread& thread, MatrixMove move) {
  as_warp(thread, &move, [&] { move_rows(thread, move, true); });
}

}  // namespace emulator
