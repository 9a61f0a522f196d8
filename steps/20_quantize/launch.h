// The launches of step 20. Each throws InputError for an argument that breaks a layout rule.
#pragma once

#include <optional>
#include <string_view>

#include "common/numerics/cast.h"
#include "common/runtime/device.h"

namespace stepgemm {

// This step multiplies nothing, so it is not among all_steps().
struct QuantizeStep {
  static constexpr int kNumber = 20;
  static constexpr std::string_view kName = "quantize";
  static constexpr std::string_view kFolder = "20_quantize";
  static constexpr std::string_view kIdea = "casts to FP8 at the speed of memory, and cache hints";

  // Whether `text` is one of its names, perhaps with ":NAME=VALUE" after it.
  static bool is_named(std::string_view text);
  // The kernel that finds such scales, unchanged.
  static KernelSource source(Scaling scaling);
};

// The elements from one row, or one K block of M-major scales, to the next.
struct CastStrides {
  int64_t input = 0;
  int64_t values = 0;
  int64_t scales = 0;
};

// `input` is row-major, and BF16 or FP32. Cast says what `values` and `scales` receive. Without
// `strides`, nothing has gaps.
Launch plan_cast(Device& device, const Cast& cast, Element type, const void* input, void* values,
                 void* scales, KernelSource source, std::optional<CastStrides> strides = {});

// From FP32 [rows][k_blocks] to M-major, by default at the least stride.
Launch plan_transpose_scales(Device& device, int64_t rows, int64_t k_blocks, const void* from,
                             void* to, std::optional<int64_t> stride = {});

// From M-major FP32 scales to packed UE8M0, and back. `group_blocks` is the device's copy of
// PackedLayout::group_blocks.
Launch plan_pack_scales(Device& device, const PackedLayout& layout, const void* group_blocks,
                        const void* scales, void* words);
Launch plan_unpack_scales(Device& device, const PackedLayout& layout, const void* group_blocks,
                          const void* words, void* scales);

// Compiles `entry` of streams.cu, with a grid for so many 16-byte chunks. It sets no arguments.
Launch plan_stream(Device& device, const std::string& entry, int hints, int64_t chunks);

}  // namespace stepgemm
