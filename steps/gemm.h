// One multiplication as the selectors and the plans know it: everything but its addresses.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "common/numerics/problem.h"

namespace stepgemm {

// Elements from one row to the next, or 0 if there is no gap. Groups lie one below the other.
struct Strides {
  int64_t a = 0;
  int64_t b = 0;
  int64_t d = 0;
  // From one K block of token scales to the next, or from one group's row scales to the next's.
  int64_t a_scales = 0;
  int64_t b_scales = 0;

  auto operator<=>(const Strides&) const = default;
};

constexpr int64_t or_packed(int64_t stride, int64_t packed) {
  return stride != 0 ? stride : packed;
}

struct GemmOptions {
  // Which extents become constants of the kernel.
  bool compile_m = false;
  bool compile_n = true;
  bool compile_k = true;
  // Neither of these is for a recipe that adds to D.
  bool fp32_output = false;
  int bias_bytes = 0;  // 2 for BF16, 4 for FP32, or 0 for none. Each group has N values
  // A row of D must have the same bits whatever M is.
  bool batch_invariant = false;
  // The card has more than Gemm::sm_count, and the caller has other plans for them.
  bool leaves_sms_free = false;
  // A masked shape's counts are the caller's hint, and the true ones may be a quarter off.
  bool has_guessed_counts = false;
  // All that has 16 bits is FP16, and not BF16.
  bool is_fp16 = false;
  // M or N is the fast index of this 16-bit operand.
  bool transposed_a = false;
  bool transposed_b = false;
  // In the recipe of rows, all rows of this matrix have the same scale.
  bool has_one_a_scale = false;
  bool has_one_b_scale = false;
  // If not 0, a table holds where each contiguous group ends, and this is their exact alignment.
  int prefix_alignment = 0;
  // D's rows get zeros in the padding of contiguous groups.
  bool clears_padding = false;
  // Each group along K is a matrix of its own, and they follow each other.
  bool has_packed_groups = false;

  auto operator<=>(const GemmOptions&) const = default;
};

// The operands lie as Operands describes, and the groups as common/numerics/groups.h does.
struct Gemm {
  Shape shape;
  Recipe recipe = Recipe::kBlock;
  int sm_count = 0;  // that a persistent kernel may use
  // What only the library's callers vary. The library's kernels honour them.
  Strides strides = {};
  GemmOptions options = {};

  auto operator<=>(const Gemm&) const = default;

  // The strides, whether given or not.
  [[nodiscard]] int64_t a_stride() const { return or_packed(strides.a, stored_k(shape)); }
  [[nodiscard]] int64_t b_stride() const { return or_packed(strides.b, stored_k(shape)); }
  [[nodiscard]] int64_t d_stride() const { return or_packed(strides.d, shape.n); }
  [[nodiscard]] int64_t a_scales_stride() const {
    return or_packed(strides.a_scales, a_scale_stride(shape));
  }
  [[nodiscard]] int64_t b_scales_stride() const { return or_packed(strides.b_scales, shape.n); }
};

// M as a kernel takes it: all rows of contiguous groups, and otherwise those of one group.
constexpr int64_t kernel_rows(const Shape& shape) {
  return shape.layout == Layout::kContiguous ? stored_rows(shape) : shape.m;
}

// M, N and K as a kernel takes them. A valid shape has no extent that an int cannot hold.
inline std::array<int, 3> int_extents(const Shape& shape) {
  return {static_cast<int>(kernel_rows(shape)), static_cast<int>(shape.n),
          static_cast<int>(shape.k)};
}

}  // namespace stepgemm
