// One warp makes one store into a tile in shared memory, for the emulator to count its conflicts.
#include "cli/facts/probes/access.h"
#include "cli/facts/probes/swizzled.cuh"

constexpr int kWordBytes = 4;
constexpr int kBf16Bytes = 2;

struct Lane {
  int row;
  int byte;
  int bytes;
  int offset;
};

__device__ inline Lane place(Access access, int lane, int row_bytes) {
  const int word = lane * kWordBytes;
  if (access == Access::kRow) return {word / row_bytes, word % row_bytes, kWordBytes};
  if (access == Access::kColumn) return {lane, 0, kWordBytes};
  if (access == Access::kChunks) return {lane, 0, kChunkBytes};
  return {accumulator_row(lane, 0), accumulator_column(lane, 0) * kBf16Bytes, kWordBytes};
}

using SharedStorage = OperandTile<kWarpThreads>;

extern "C" __global__ void probe(Lane* lanes, SwizzledTile tile, Access access) {
  Lane lane = place(access, static_cast<int>(threadIdx.x), tile.row_bytes());
  lane.offset = tile.offset(lane.row, lane.byte);
  uint8_t* const address = &ptx::shared_storage<SharedStorage>().bytes[lane.offset];
  if (lane.bytes == kChunkBytes) {
    *reinterpret_cast<Chunk*>(address) = {};
  } else {
    *reinterpret_cast<uint32_t*>(address) = 0;
  }
  lanes[threadIdx.x] = lane;
}
