// The launches of step 20. Each throws InputError for an argument that breaks a layout rule.
#pragma once

#include <optional>

#include "common/numerics/cast.h"
#include "common/runtime/plan.h"

namespace stepgemm {

// The kernel that finds such scales, unchanged.
KernelSource cast_source(Scaling scaling);

// The elements from one row, or one K block of M-major scales, to the next.
struct CastStrides {
  int64_t input = 0;
  int64_t values = 0;
  int64_t scales = 0;
};

constexpr Addresses cast_addresses(const void* input, void* values, void* scales,
                                   const void* group_blocks = nullptr) {
  Addresses all = {};
  all[kA] = input;
  all[kD] = values;
  all[kDScales] = scales;
  all[kCounts] = group_blocks;
  return all;
}

// From kA, which is row-major, and BF16 or FP32. Cast says what kD and kDScales receive. Without
// `strides`, nothing has gaps. All addresses must be multiples of 16 bytes. If the source
// sets kHasScale, the kernel reads a scale from kAScales, and writes none.
Plan plan_cast(Planner& device, const Cast& cast, Element type, KernelSource source,
               std::optional<CastStrides> strides = {});

// These three read kA, and write kDScales.

// From FP32 [rows][k_blocks] to M-major, by default at the least stride.
Plan plan_transpose_scales(Planner& device, int64_t rows, int64_t k_blocks,
                           std::optional<int64_t> stride = {});

// From M-major FP32 scales to packed UE8M0, and back. kCounts is PackedLayout::group_blocks.
Plan plan_pack_scales(Planner& device, const PackedLayout& layout);
Plan plan_unpack_scales(Planner& device, const PackedLayout& layout);

// Compiles `entry` of streams.cu, with a grid for so many 16-byte chunks. It sets no arguments.
Launch plan_stream(Planner& device, const std::string& entry, int hints, int64_t chunks);

}  // namespace stepgemm
