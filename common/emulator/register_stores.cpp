#include "common/emulator/register_stores.h"

#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/hand_swizzle.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/warp_sync.h"

namespace emulator {
namespace {

constexpr int kMatrixSide = 8;
constexpr int kHalfBits = 16;

uint32_t chunk_offset(const Thread& thread, const void* pointer) {
  const uint32_t offset = shared_offset(thread, pointer, kChunkBytes);
  if (offset % kChunkBytes != 0) {
    fail(thread, rules::kMisaligned,
         fmt::format("This stores {} bytes at shared offset {}.", kChunkBytes, offset));
  }
  return offset;
}

int swizzle_of_first_matrix(const std::vector<Thread*>& lanes) {
  std::array<uint32_t, kMatrixSide> offsets = {};
  for (int row = 0; row < kMatrixSide; ++row) {
    offsets.at(row) = chunk_offset(*lanes[row], operands_of<MatrixOperands>(lanes[row]).row);
  }
  return swizzle_of_rows(offsets);
}

}  // namespace

void store_matrices(Thread& thread, const MatrixOperands& operands) {
  as_warp(thread, &operands, [&] {
    require_full_warp(thread);
    const std::vector<Thread*>& lanes = thread.warp->lanes;
    const int swizzle = swizzle_of_first_matrix(lanes);
    for (int pointing = 0; pointing < kWarpLanes; ++pointing) {
      void* destination = operands_of<MatrixOperands>(lanes[pointing]).row;
      // The row is charged to the lane that points at it, so the other lanes may read it, or hand
      // it to TMA, only after they have synchronized with that lane.
      Thread& lane = *lanes[pointing];
      lane.known = thread.known;
      access_shared(lane, *thread.block, chunk_offset(lane, destination), kChunkBytes,
                    lane.async_access(Access::kStore, stores_of(lane.id), lane.time, swizzle));
      count_access(lane, WarpRequests::Space::kShared, destination, kChunkBytes, true);

      const int row = pointing % kMatrixSide;
      std::array<uint16_t, kMatrixSide> values = {};
      for (int column = 0; column < kMatrixSide; ++column) {
        const int element = row * kMatrixSide + column;
        const auto& registers = operands_of<MatrixOperands>(lanes[element / 2]).registers;
        values.at(column) = registers.at(pointing / kMatrixSide) >> element % 2 * kHalfBits;
      }
      std::memcpy(destination, values.data(), kChunkBytes);
      thread.settle_stores();
    }
  });
}

void start_st_async(Thread& thread, const void* address, const void* barrier, int rank,
                    const std::array<float, 4>& values) {
  thread.maybe_yield();
  if (thread.cluster->grid.cluster_blocks == 1) {
    fail(thread, rules::kOperand, "st.async needs a cluster of more than one block.");
  }
  Block& block = block_of_rank(thread, rank);
  const uint32_t offset = chunk_offset(thread, address);
  start_copy(
      thread, block, barrier, thread.access(Access::kStAsync), kChunkBytes,
      [&](const Access& access) { access_shared(thread, block, offset, kChunkBytes, access); },
      [values, to = block.shared.data() + offset] { std::memcpy(to, values.data(), kChunkBytes); });
}

}  // namespace emulator
