// The problem that every step solves: D[M,N] = A[M,K] x B[N,K]^T.
// A and B are E4M3 and K-major, with FP32 scales. D is BF16 and row-major.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <vector>

#include "common/errors.h"

namespace stepgemm {

// A launch divides by sizes that it reads from the kernel, and that a user may have changed.
constexpr int64_t ceil_div(int64_t a, int64_t b) {
  if (b <= 0) throw InputError("the kernel's tile sizes and number of threads must be positive");
  return (a + b - 1) / b;
}
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

// How the rows of several groups, each with a B of its own, lie in A and D.
enum class Layout : uint8_t {
  kDense,       // there are no groups
  kContiguous,  // one after the other, each padded to a multiple of the alignment
  kMasked,      // each padded to M
  kAlongK,      // the groups divide K, not the rows: each has M rows, and a D of its own
};

constexpr const char* layout_name(Layout layout) {
  if (layout == Layout::kDense) return "dense";
  if (layout == Layout::kAlongK) return "along_k";
  return layout == Layout::kContiguous ? "contiguous" : "masked";
}

constexpr int64_t kDefaultAlignment = 128;
constexpr int64_t kScaleBlock = 128;

struct Shape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  // Each group's rows, if there are groups. M is then the most that one may hold.
  // Along K, these are each group's K instead, and K is the most.
  std::vector<int32_t> groups = {};
  int64_t alignment = kDefaultAlignment;
  // Unless the user asks for one, the step that runs the groups gives this: see Step::arrange.
  Layout layout = Layout::kDense;
  // If not 0, a contiguous A and D end after so many rows, within the last group's padding.
  int64_t cut_rows = 0;
  // If not 0, this is a layer whose M tokens each go through so many experts. `groups` then holds
  // each expert's odds of being chosen.
  int32_t top = 0;

  auto operator<=>(const Shape&) const = default;
};

constexpr int64_t group_count(const Shape& shape) {
  return std::max<int64_t>(std::ssize(shape.groups), 1);
}

// The rows of A and of D, padding included. There is always one, because TMA needs that.
constexpr int64_t stored_rows(const Shape& shape) {
  if (shape.layout != Layout::kContiguous) return group_count(shape) * shape.m;
  if (shape.cut_rows != 0) return shape.cut_rows;
  int64_t rows = 0;
  for (const int64_t count : shape.groups) rows += round_up(count, shape.alignment);
  return std::max(rows, shape.alignment);
}

// The columns of A and of B. Groups along K lie side by side, each padded with zeros to whole scale
// blocks. There is always one block, because TMA needs that.
constexpr int64_t stored_k(const Shape& shape) {
  if (shape.layout != Layout::kAlongK) return shape.k;
  int64_t k = 0;
  for (const int64_t length : shape.groups) k += round_up(length, kScaleBlock);
  return std::max(k, kScaleBlock);
}

// How a kernel adds up products. It decides how large an error the check allows.
enum class Accumulation : uint8_t {
  kFp32,        // FP32 throughout, or BF16 in the tensor cores, which lose less than that
  kTensorCore,  // all of K inside the tensor cores, which keep 13 fraction bits
  kPromoted,    // 128 of K inside the tensor cores, then FP32
};

// Which elements of an operand share a scale: all, each 1x128, each 128x128, or each row.
enum class Scales : uint8_t { kNone, kTensor, kToken, kBlock, kRow };

// Only the library has the last two.
enum class Recipe : uint8_t { kPerTensor, kBlock, kGradient, kBf16, kRow, kBf16Gradient };

struct RecipeFacts {
  const char* name;
  int operand_bytes;  // 1 for E4M3, 2 for BF16
  Scales a_scales;
  Scales b_scales;
  bool adds_to_d;  // which is then FP32
  // The least exact one that a kernel may have. cuBLASLt does not say how often it promotes.
  Accumulation accumulation;
};

constexpr std::array<RecipeFacts, 6> kRecipes = {{
    {"per_tensor", 1, Scales::kTensor, Scales::kTensor, false, Accumulation::kTensorCore},
    {"block", 1, Scales::kToken, Scales::kBlock, false, Accumulation::kPromoted},
    {"gradient", 1, Scales::kToken, Scales::kToken, true, Accumulation::kPromoted},
    {"bf16", 2, Scales::kNone, Scales::kNone, false, Accumulation::kFp32},
    {"row", 1, Scales::kRow, Scales::kRow, false, Accumulation::kPromoted},
    {"bf16_gradient", 2, Scales::kNone, Scales::kNone, true, Accumulation::kFp32},
}};

constexpr const RecipeFacts& facts_of(Recipe recipe) { return kRecipes[static_cast<int>(recipe)]; }
constexpr const char* recipe_name(Recipe recipe) { return facts_of(recipe).name; }
constexpr int operand_bytes(Recipe recipe) { return facts_of(recipe).operand_bytes; }
constexpr bool has_scales(Recipe recipe) { return facts_of(recipe).a_scales != Scales::kNone; }
// Whether a kernel needs scales in its K loop, and so has them in its stages.
constexpr bool loads_scales(Recipe recipe) { return facts_of(recipe).a_scales == Scales::kToken; }
constexpr bool adds_to_d(Recipe recipe) { return facts_of(recipe).adds_to_d; }

constexpr int output_element_bytes(Recipe recipe) {
  return adds_to_d(recipe) ? sizeof(float) : sizeof(uint16_t);
}

constexpr int64_t output_bytes(const Shape& shape, Recipe recipe) {
  return stored_rows(shape) * shape.n * output_element_bytes(recipe);
}

constexpr int64_t k_blocks(const Shape& shape) { return ceil_div(stored_k(shape), kScaleBlock); }

// Floats from one K block's scales of A to the next. TMA needs a multiple of 16 bytes.
constexpr int64_t a_scale_stride(const Shape& shape) {
  return round_up(shape.layout == Layout::kContiguous ? stored_rows(shape) : shape.m, 4);
}

// What a kernel applies to each element of the product, before it stores or adds that.
enum class Activation : uint8_t { kNone, kRelu };

// Quantized inputs on the host. Per tensor, each list of scales has one entry. By block, they are
//   a_scales[k_block * a_scale_stride(shape) + row]
//   b_scales[column / kScaleBlock * k_blocks(shape) + k_block]
// and in the gradient recipe
//   b_scales[k_block * shape.n + column]
// Each group has a B and B scales of its own, and a masked group also A scales: see groups.h.
// In BF16 there are no scales, and each element is two bytes, the low one first.
struct Operands {
  Shape shape;
  Recipe recipe = Recipe::kBlock;
  std::vector<uint8_t> a;
  std::vector<uint8_t> b;
  std::vector<float> a_scales;
  std::vector<float> b_scales;
  Activation activation = Activation::kNone;  // that the check expects
};

}  // namespace stepgemm
