// What a step is to the rest of the program, and the list of all steps.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/numerics/groups.h"
#include "common/numerics/problem.h"
#include "common/runtime/device.h"
#include "steps/options/options.h"

namespace stepgemm {

// One multiplication in device memory, laid out as Operands describes.
struct Gemm {
  Shape shape;
  const uint8_t* a = nullptr;
  const uint8_t* b = nullptr;
  const float* a_scales = nullptr;
  const float* b_scales = nullptr;
  uint16_t* d = nullptr;  // an FP32 element takes two of these
  // For the grouped steps: see common/numerics/groups.h.
  const int32_t* row_groups = nullptr;
  const int32_t* counts = nullptr;  // null if every group is full
  // What only the library's callers vary. Steps 13 and later honour them.
  Strides strides = {};
  GemmOptions options = {};

  // The strides, whether given or not.
  [[nodiscard]] int64_t a_stride() const { return or_packed(strides.a, stored_k(shape)); }
  [[nodiscard]] int64_t b_stride() const { return or_packed(strides.b, stored_k(shape)); }
  [[nodiscard]] int64_t d_stride() const { return or_packed(strides.d, shape.n); }
  [[nodiscard]] int64_t a_scales_stride() const {
    return or_packed(strides.a_scales, a_scale_stride(shape));
  }
  [[nodiscard]] int64_t b_scales_stride() const { return or_packed(strides.b_scales, shape.n); }

  // One group's valid rows, as a dense multiplication. A, B and A's scales keep the strides of the
  // whole.
  [[nodiscard]] Gemm part(const Segment& group, Recipe recipe) const;
};

// M, N and K as a kernel takes them. A valid shape has no extent that an int cannot hold.
inline std::array<int, 3> int_extents(const Shape& shape) {
  return {static_cast<int>(shape.m), static_cast<int>(shape.n), static_cast<int>(shape.k)};
}

// Values for a kernel's constants, and the time that a cost model expects of them.
struct Estimate {
  Constants constants;
  double microseconds = 0;
};

// Every configuration worth trying that agrees with the constants which the caller has pinned.
using Selector = std::vector<Estimate> (*)(const Shape& shape, int sm_count,
                                           const Constants& pinned);

// Throws InputError if there is none.
Estimate fastest(const std::vector<Estimate>& estimates);

struct Step {
  int number = 0;
  std::string_view name;
  std::string_view idea;
  Recipe recipe = Recipe::kBlock;
  Accumulation accumulation = Accumulation::kPromoted;
  // How it wants groups laid out. A grouped step takes a shape without groups as one group.
  Layout layout = Layout::kDense;
  // It has a kernel for each layout, and `layout` is only what groups get unless they ask.
  bool any_layout = false;
  // Compiles `source` for this multiplication and returns its launch. `source` is source(), or a
  // variant of it: another file, or constants that the caller has pinned.
  Launch (*plan)(Device& device, const Gemm& gemm, KernelSource source) = nullptr;
  // Null if the step has one configuration for all shapes.
  Selector selector = nullptr;
  // The number of the step that it starts from, if that is not the one before it.
  int builds_on = 0;
  // For a step without a kernel.cu, which patches its base's machine code: the file that does so.
  std::string_view patch = {};
  // If the kernel keeps too little of its base's for a diff to help: the files that hold the idea,
  // with spaces between them, which `stepgemm diff` then shows whole.
  std::string_view written_anew = {};

  // `shape` in this step's layout. Throws InputError if it has groups, and the step takes none,
  // or not in the layout that they ask for.
  [[nodiscard]] Shape arrange(Shape shape) const;
  // "07_promotion"
  [[nodiscard]] std::string folder_name() const;
  // The step that it builds on. Null for the first.
  [[nodiscard]] const Step* base() const;
  // The step's kernel.cu, unchanged.
  [[nodiscard]] KernelSource source() const;
};

// In the order of the course.
std::span<const Step* const> all_steps();

// The same with a null in the place of step 20, which is no GEMM and so no Step.
std::vector<const Step*> whole_course();

// Accepts "7", "07", "promotion" and "07_promotion". Throws InputError that lists the steps.
const Step& find_step(std::string_view name);
const Step& find_step(int number);

// The steps that can be the fastest, and the one of them that the selector expects to be.
std::vector<const Step*> top_steps();
const Step& select_step(const Shape& shape, int sm_count);

}  // namespace stepgemm
