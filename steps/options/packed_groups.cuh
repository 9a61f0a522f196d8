// Groups along K that are each a matrix of their own, [rows, K of the group], one after the other.
// A tensor map has one stride, so the producer makes a new one whenever it comes to another group.
#pragma once

#include "common/ptx/tensormap.cuh"
#include "steps/18_weight_gradient/k_groups.cuh"

// A job's K blocks are numbered from a multiple of this, and the multiple names its pair of maps.
constexpr int kSlotKBlocks = 1 << 19;

// Stands for the map of A or of B. `maps` is the first of a block's own, which lie in pairs.
struct PackedMap {
  static constexpr uint32_t kSlotK = kSlotKBlocks * kScaleBlock;

  const ptx::TensorMap* maps;

  [[nodiscard]] __device__ const ptx::TensorMap& at(uint32_t k) const {
    return maps[k / kSlotK * 2];
  }

  friend __device__ void prefetch_tensormap(PackedMap /*operand*/) {}
  friend __device__ void tma_load(void* tile, PackedMap operand, uint32_t k, int row,
                                  ptx::Mbarrier& full) {
    ptx::tma_load(tile, operand.at(k), k % kSlotK, row, full);
  }
  friend __device__ void tma_load_multicast(void* tile, PackedMap operand, uint32_t k, int row,
                                            ptx::Mbarrier& full, uint16_t ranks) {
    ptx::tma_load_multicast(tile, operand.at(k), k % kSlotK, row, full, ranks);
  }
};

struct PackedOperand {
  const ptx::TensorMap& map;  // with the operand's rows and boxes
  const uint8_t* values;
};

template <Tiling kTiling, typename Shape>
class PackedGroups : public KGroups<kTiling, Shape> {
 public:
  // A pair may be replaced only when no load that names it is still on its way, and each stage may
  // have one.
  static constexpr int kSlots = kTiling.stages + 1;

  struct Queue : Nothing {
    alignas(sizeof(ptx::TensorMap)) ptx::TensorMap draft;
  };

  __device__ PackedGroups(Shape shape, const int* group_ks, int groups, PackedOperand a,
                          PackedOperand b, ptx::TensorMap* maps)
      : PackedGroups::KGroups(shape, group_ks, groups), shape_(shape), a_(a), b_(b), maps_(maps) {}

  // By the thread that starts the copies, before those of a job.
  __device__ void before_loads(Queue& queue, Job& job) {
    if (job.group != group_) {
      group_ = job.group;
      slot_ = (slot_ + 1) % kSlots;
      // The host never saw the table, so the group is kept inside the operands.
      const int k = job.k_blocks * kScaleBlock;
      const int64_t first = min(job.first_k_block * kScaleBlock, shape_.k - k);
      ptx::retarget_tensormap(maps_[2 * slot_], queue.draft, a_.map, a_.values + first * shape_.m,
                              k);
      ptx::retarget_tensormap(maps_[2 * slot_ + 1], queue.draft, b_.map,
                              b_.values + first * shape_.n, k);
      ptx::publish_tensormaps(&maps_[2 * slot_], 2);
    }
    job.first_k_block = slot_ * kSlotKBlocks;
  }

 private:
  Shape shape_;
  PackedOperand a_;
  PackedOperand b_;
  ptx::TensorMap* maps_;
  int group_ = -1;
  int slot_ = 0;
};
