// The way out for a warp's FP32 sums: they wait in shared memory, and TMA adds them to D in boxes.
#pragma once

#include "steps/18_weight_gradient/k_groups.cuh"
#include "steps/options/extents.cuh"

// Two neighbouring columns, which a thread moves with one instruction.
struct alignas(2 * sizeof(float)) FloatPair {
  float left;
  float right;
};

constexpr int kBoxColumns = kSwizzleBytes / sizeof(float);

// A warp's 16 rows of 32 columns, swizzled.
struct alignas(kPatternBytes) SumBox {
  FloatPair pairs[kWarpRows * kBoxColumns / 2];

  // The pair at `near + far`, where these columns have no bit in common. A swizzle is an XOR, so
  // what a thread has worked out for `near` serves for every `far`.
  __device__ FloatPair& at(int row, int near, int far = 0) {
    const int offset = swizzle((row * kBoxColumns + near) * int{sizeof(float)});
    return *reinterpret_cast<FloatPair*>(reinterpret_cast<char*>(pairs) +
                                         (offset ^ far * int{sizeof(float)}));
  }
};

// A warp's rows of a tile are kBoxes boxes, which pass through kSlots places in shared memory. The
// whole warp calls each function.
template <int kBoxes, int kSlots>
class Outbox {
  static_assert(kSlots > 0, "a box needs a place");

 public:
  __device__ Outbox(SumBox (&slots)[kSlots], const ptx::TensorMap& d_map)
      : slots_(slots), d_map_(d_map) {}

  // Takes the thread's sums, which are then free for the next tile. The boxes for which there is no
  // place to wait are sent at once. The groups' Ds lie one below the other, and have `m` rows each.
  __device__ void take(const float* sum, const GroupTile& tile, int warp, int m) {
    const int first_row = tile.row + warp * kWarpRows;
    if (first_row >= m) return;
    // TMA drops only what lies past the last group, so a box that would overhang its own moves up.
    const int shift = first_row - max(min(first_row, m - kWarpRows), 0);
    corner_ = {tile.group * m + first_row - shift, tile.column};
    sent_ = 0;
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      if (box == 0 || box >= kSlots) wait_until_free();
      fill(slots_[box % kSlots], &sum[box * kBoxColumns / 2], shift);
      if (box + kSlots < kBoxes || box == kBoxes - 1) {
        ptx::fence_proxy_async();
        __syncwarp();
      }
      if (box + kSlots < kBoxes) send();
    }
  }

  // Starts adding the next box to D, if one is waiting.
  __device__ void send() {
    if (sent_ == kBoxes) return;
    if (ptx::elect_one()) {
      ptx::tma_reduce_add(d_map_, corner_.column + sent_ * kBoxColumns, corner_.row,
                          &slots_[sent_ % kSlots]);
      ptx::tma_store_commit_group();
    }
    ++sent_;
  }

  __device__ void send_all() {
#pragma unroll 1
    while (sent_ < kBoxes) send();
  }

  [[nodiscard]] __device__ int sent() const { return sent_; }

  // Asks L2 for the part of D that `tile` will be added to.
  __device__ void prefetch(const GroupTile& tile, int warp, int m) const {
    if (!ptx::elect_one()) return;
    for (int box = 0; box < kBoxes; ++box) {
      ptx::tma_prefetch(d_map_, tile.column + box * kBoxColumns,
                        tile.group * m + tile.row + warp * kWarpRows);
    }
  }

  // Only the lane that sent a box can wait for it.
  static __device__ void wait_until_free() {
    ptx::tma_store_wait_group_read<0>();
    __syncwarp();
  }

 private:
  // The first `shift` rows of the box are another warp's. They get -0, which changes no sum.
  static __device__ void fill(SumBox& box, const float* sum, int shift) {
    const int lane = static_cast<int>(threadIdx.x) % kWarpThreads;
#pragma unroll
    for (int i = 0; i < kBoxColumns / 2; i += 2) {
      const int row = accumulator_row(lane, i) + shift;
      const bool valid = row < kWarpRows;
      box.at(row & (kWarpRows - 1), accumulator_column(lane, 0), accumulator_column(0, i)) = {
          valid ? sum[i] : -0.0F, valid ? sum[i + 1] : -0.0F};
    }
  }

  SumBox* slots_;
  const ptx::TensorMap& d_map_;
  Tile corner_ = {};
  int sent_ = kBoxes;
};

// The epilogue. All SMs finish their tiles together, and sent at once, the boxes would hold up the
// loads. So one leaves in every kSendInterval K blocks of the next job.
template <Tiling kTiling, int kM, int kSlots, int kSendInterval, bool kPrefetch>
class AddToD {
  static_assert(kTiling.block_n % kBoxColumns == 0, "a tile is stored in whole boxes");

 public:
  struct Arguments {
    const ptx::TensorMap& d_map;
    Extent<kM> m;
  };
  using Staging = SumBox[kSlots];

  __device__ AddToD(Arguments arguments, Staging& staging, int warp)
      : outbox_(staging, arguments.d_map), m_(arguments.m), warp_(warp) {}

  __device__ void take(float (&sum)[kTiling.block_n / 2], Job job, int /*column*/) {
    if (job.rows > 0) outbox_.take(sum, {job, job.group}, warp_, m_);
  }

  __device__ void in_first_k_block(Job job) {
    if (kSendInterval == 0) outbox_.send_all();
    if (kPrefetch) outbox_.prefetch({job, job.group}, warp_, m_);
  }

  __device__ void in_k_block(int k_block) {
    const int head_start = warp_ * kSendInterval / kTiling.consumer_warps;  // the warps take turns
    if (outbox_.sent() * kSendInterval <= k_block + head_start) outbox_.send();
  }

  __device__ void catch_up() { outbox_.send_all(); }

  __device__ void finish() {
    outbox_.send_all();
    outbox_.wait_until_free();
  }

 private:
  Outbox<kTiling.block_n / kBoxColumns, kSlots> outbox_;
  int m_;
  int warp_;
};
