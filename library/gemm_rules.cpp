#include "library/gemm_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "common/numerics/layout_rules.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

using enum Problem::Operation;
using enum Type;

// What an operation makes of its tensors. Where they have groups, their dimensions begin with G.
struct Form {
  Layout layout;
  std::string_view a;
  std::string_view b;
  std::string_view d;
  bool is_gradient = false;
};

// In the order of Problem::Operation.
constexpr std::array<Form, 7> kForms = {{{Layout::kDense, "MK", "NK", "MN"},
                                         {Layout::kMasked, "GMK", "GNK", "GMN"},
                                         {Layout::kContiguous, "MK", "GNK", "MN"},
                                         {Layout::kMasked, "GMK", "GNK", "GMN"},
                                         {Layout::kDense, "MK", "NK", "MN", true},
                                         {Layout::kAlongK, "MK", "NK", "GMN", true},
                                         {Layout::kContiguous, "MK", "GNK", "MN"}}};

const Form& form_of(Problem::Operation operation) {
  return kForms.at(static_cast<size_t>(operation));
}

bool by_rows(const Variant& variant) { return variant.a_scaling != Variant::Scaling::kBlocks; }

bool takes_hint(const Problem& problem) {
  return problem.operation == kMasked || problem.operation == kPrefixSum;
}

// `count` sizes in whole `unit`s, as equal as they can be, which together cover `total`.
std::vector<int32_t> equal_shares(int64_t total, int64_t count, int64_t unit) {
  const int64_t units = ceil_div(total, unit);
  std::vector<int32_t> shares;
  for (int64_t i = 0; i < count; ++i) {
    shares.push_back(static_cast<int32_t>((units + i) / count * unit));
  }
  return shares;
}

// A divisor of the groups' alignment is as true of them. This one suits the same tiles, and keeps
// the groups that the selector imagines small, however large the alignment is.
int64_t useful_alignment(int64_t alignment) {
  constexpr int64_t kMultipleOfEveryTile = 3072;
  return std::gcd(alignment, kMultipleOfEveryTile);
}

// Without rows, or without anything to add to D, the other extents must still be right.
void require_extents(const Problem& problem, const Variant& variant) {
  int64_t k = problem.k == 0 && form_of(problem.operation).is_gradient ? kScaleBlock : problem.k;
  // TMA's rule for K is about the length of a row, and K is then no row of either operand.
  if (variant.transposed_a && variant.transposed_b && k > 0) k = round_up(k, kMultipleOfK);
  if (const auto rule = broken_shape_rule({problem.m == 0 ? 1 : problem.m, problem.n, k})) {
    throw std::invalid_argument(*rule);
  }
}

Shape guess_groups(const Problem& problem, Layout layout, int64_t alignment) {
  Shape shape = {problem.m, problem.n, problem.k};
  const bool has_hint = takes_hint(problem) && problem.expected_rows != 0;
  const int64_t rows = has_hint ? std::min(problem.expected_rows, shape.m) : shape.m;
  if (layout == Layout::kMasked) {
    shape.groups.assign(problem.groups, static_cast<int32_t>(rows));
  } else if (layout == Layout::kContiguous) {
    shape.alignment = useful_alignment(alignment);
    const int64_t filled = std::min(problem.groups * round_up(rows, shape.alignment), problem.m);
    shape.groups = equal_shares(filled, problem.groups, shape.alignment);
    shape.m = shape.groups.back();
    shape.cut_rows = problem.m;
  } else if (layout == Layout::kAlongK) {
    shape.groups = equal_shares(problem.k, problem.groups, kScaleBlock);
  }
  return in_layout(shape, layout);
}

// A kernel has one format for all that has 16 bits.
bool is_fp16(const Problem& problem, const Options& options) {
  const bool has_output = !form_of(problem.operation).is_gradient;
  const std::array types = {problem.input, has_output ? problem.output : kFp32,
                            options.bias.rank != 0 ? options.bias.type : kFp32};
  const bool has_fp16 = std::ranges::count(types, kFp16) != 0;
  if (has_fp16 && std::ranges::count(types, kBf16) != 0) {
    refuse("the operands, D and the bias", "BF16 or FP16", "both");
  }
  return has_fp16;
}

// It becomes a constant of the kernel.
int prefix_alignment(const Problem& problem, const Options& options) {
  if (problem.operation != kPrefixSum) return 0;
  require_extent("the alignment", options.alignment);
  return static_cast<int>(options.alignment);
}

GemmOptions read_options(const Problem& problem, const Options& options, const Variant& variant) {
  const Form& form = form_of(problem.operation);
  const char* const usual = form.is_gradient ? "n" : "nk";
  const std::string_view letters = options.compiled_dims != nullptr ? options.compiled_dims : usual;
  if (letters.find_first_not_of("mnk") != std::string_view::npos) {
    refuse("compiled_dims", "only the letters m, n and k", fmt::format("'{}'", letters));
  }
  const bool has_bias = options.bias.rank != 0;
  if (has_bias && form.is_gradient) refuse("the bias", "none, in a weight gradient", "a tensor");
  if (has_bias) require_type("the bias", options.bias.type, {kBf16, kFp16, kFp32});
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  return {
      .compile_m = has('m'),
      .compile_n = has('n'),
      .compile_k = has('k'),
      .fp32_output = problem.output == kFp32 && !form.is_gradient,
      .bias_bytes = has_bias ? type_bytes(options.bias.type) : 0,
      .batch_invariant = options.batch_invariant,
      .has_guessed_counts = problem.operation == kMasked,
      .is_fp16 = is_fp16(problem, options),
      .transposed_a = variant.transposed_a,
      .transposed_b = variant.transposed_b,
      .has_one_a_scale = variant.a_scaling == Variant::Scaling::kMatrix,
      .has_one_b_scale = variant.b_scaling == Variant::Scaling::kMatrix,
      .prefix_alignment = prefix_alignment(problem, options),
      .clears_padding = variant.padding == Padding::kZeros && form.layout == Layout::kContiguous};
}

// Either matrix follows matrix, or the same row of all of them lies side by side.
bool are_apart(const Checked& matrices, const Spacing& spacing) {
  const auto span = [&](int64_t rows, int64_t stride) {
    return (rows - 1) * stride + matrices.columns();
  };
  return spacing.stacked || spacing.group >= span(matrices.rows(), spacing.line) ||
         (spacing.group >= matrices.columns() &&
          spacing.line >= span(matrices.groups(), spacing.group));
}

// The strides of a call's tensors, as it reads them. Only a batch may have gaps between its groups.
struct Spacings {
  bool is_batch;
  bool stacked = true;

  int64_t line_of(const Checked& tensor, const Spacing& spacing) {
    if (!is_batch) tensor.require_stacked(spacing);
    stacked = stacked && spacing.stacked;
    return spacing.line;
  }
};

// Scales with one column go by rows, unless they are those of blocks too, as for a small K and N.
Variant read_variant(const Call& call, const Form& form, const Checked& a, const Checked& b) {
  using enum Variant::Scaling;
  Variant variant = {.transposed_a = a.is_transposed(),
                     .transposed_b = b.is_transposed(),
                     .padding = call.padding};
  if (a.type() != kE4m3 || form.is_gradient) return variant;
  const Checked of_a(call, kAScales, {kFp32}, form.a);
  const Checked of_b(call, kBScales, {kFp32}, form.b);
  const bool fit_blocks = a.columns() <= kScaleBlock && of_a.rows() == a.rows() &&
                          of_b.rows() == ceil_div(b.rows(), kScaleBlock);
  if (of_a.columns() != 1 || of_b.columns() != 1 || fit_blocks) return variant;
  // One row of A counts as a row, so that a model's calls with any M share their kernels.
  variant.a_scaling = of_a.rows() == 1 && a.rows() != 1 ? kMatrix : kRows;
  variant.b_scaling = of_b.rows() == 1 ? kMatrix : kRows;
  return variant;
}

void read_row_scales(const Checked& a, const Checked& b, const Problem& problem,
                     const Variant& variant, Spacings& spacings, Strides& strides) {
  using enum Variant::Scaling;
  a.require_shape(problem.groups, variant.a_scaling == kRows ? problem.m : 1, 1,
                  "a scale for each row of A, or else one for all");
  b.require_shape(problem.groups, variant.b_scaling == kRows ? problem.n : 1, 1,
                  "a scale for each row of B, or else one for all");
  strides.a_scales = spacings.line_of(a, a.column_major());
  spacings.line_of(b, b.packed());
  strides.b_scales = b.rows();
}

void read_scales(const Call& call, const Problem& problem, const Variant& variant,
                 Spacings& spacings, Strides& strides) {
  const Form& form = form_of(problem.operation);
  if (problem.input != kE4m3) {
    if (call.has(kAScales)) refuse(call.name(kAScales), "none, as A has 16 bits", "a tensor");
    if (call.has(kBScales)) refuse(call.name(kBScales), "none, as B has 16 bits", "a tensor");
    return;
  }
  const int64_t blocks = ceil_div(problem.k, kScaleBlock);
  const Checked a(call, kAScales, {kFp32}, form.a);
  const Checked b(call, kBScales, {kFp32}, form.b);
  if (by_rows(variant)) return read_row_scales(a, b, problem, variant, spacings, strides);
  a.require_shape(problem.groups, problem.m, blocks, "a scale for each 1x128 of A");
  strides.a_scales = spacings.line_of(a, a.column_major());
  if (form.is_gradient) {
    b.require_shape(1, problem.n, blocks, "a scale for each 1x128 of B");
    strides.b_scales = spacings.line_of(b, b.column_major());
  } else {
    b.require_shape(problem.groups, ceil_div(problem.n, kScaleBlock), blocks,
                    "a scale for each 128x128 of B");
    spacings.line_of(b, b.packed());
  }
}

void check_table_and_bias(const Call& call, const Problem& problem, const Form& form) {
  if (call.tensors[call.table()] != nullptr) {
    const bool by_row = problem.operation == kContiguous;
    const Checked table(call, call.table(), {kInt32}, by_row ? "M" : "G");
    table.require_shape(1, 1, by_row ? problem.m : problem.groups,
                        by_row ? "an entry for each row" : "an entry for each group");
    table.require_stacked(table.packed());
  }
  if (form.is_gradient || !call.has(kBias)) return;
  const Checked bias(call, kBias, {kBf16, kFp16, kFp32}, form.b.starts_with('G') ? "GN" : "N");
  bias.require_shape(1, problem.groups, problem.n, "a value for each row of B");
  bias.require_stacked(bias.packed());
}

void require_variant(const Problem& problem, const Variant& variant) {
  using enum Variant::Scaling;
  constexpr int64_t kChunkValues = 8;
  constexpr int64_t kBoxLines = 64;
  const Form& form = form_of(problem.operation);
  if ((variant.a_scaling == kBlocks) != (variant.b_scaling == kBlocks)) {
    refuse("the scales", "blocks for both operands, or for neither", "blocks for one");
  }
  if (by_rows(variant) && (problem.input != kE4m3 || form.is_gradient)) {
    refuse("row scales", "E4M3, and no weight gradient", "another problem");
  }
  if ((variant.transposed_a || variant.transposed_b) && problem.input == kE4m3) {
    refuse("a transposed operand", "16 bits", "E4M3");
  }
  if (variant.transposed_a && !form.is_gradient && problem.operation != kGemm) {
    refuse("A", "K as the contiguous dimension, as B has groups", "M: use a copy in that layout");
  }
  // A box must begin on a multiple of 16 bytes, and the last tile moves up to end where A does.
  if (variant.transposed_a && problem.m % kChunkValues != 0) {
    refuse("M", "a multiple of 8, as it is A's contiguous dimension", std::to_string(problem.m));
  }
  // Or a group's last box would reach into the next group, which may hold a NaN.
  if (variant.transposed_b && form.b.starts_with('G') && problem.k % kBoxLines != 0) {
    refuse("K", "a multiple of 64, as B is transposed and has groups", std::to_string(problem.k));
  }
}

Recipe recipe_of(const Problem& problem, const Variant& variant) {
  const bool is_fp8 = problem.input == kE4m3;
  if (form_of(problem.operation).is_gradient) {
    return is_fp8 ? Recipe::kGradient : Recipe::kBf16Gradient;
  }
  if (!is_fp8) return Recipe::kBf16;
  return by_rows(variant) ? Recipe::kRow : Recipe::kBlock;
}

}  // namespace

std::optional<Gemm> describe(const Problem& problem, const Options& options,
                             const Variant& variant) {
  const Form& form = form_of(problem.operation);
  require_type("A", problem.input, {kE4m3, kBf16, kFp16});
  if (!form.is_gradient) require_type("D", problem.output, {kBf16, kFp16, kFp32});
  require_extents(problem, variant);
  require_variant(problem, variant);
  if (takes_hint(problem) && problem.expected_rows < 0) {
    refuse("expected_rows", "0 or more", std::to_string(problem.expected_rows));
  }
  if (form.layout == Layout::kAlongK && problem.k % kScaleBlock != 0) {
    refuse("K", "a multiple of 128, as each group is padded to one", std::to_string(problem.k));
  }
  if (form.layout == Layout::kContiguous) {
    require_alignment(options.alignment, std::to_string(options.alignment));
  }
  const GemmOptions asked = read_options(problem, options, variant);
  if (problem.groups == 0 || problem.m == 0 || problem.k == 0) return std::nullopt;
  const bool is_one_matrix = problem.operation == kBatched && problem.groups == 1;
  return Gemm{.shape = guess_groups(problem, is_one_matrix ? Layout::kDense : form.layout,
                                    options.alignment),
              .recipe = recipe_of(problem, variant),
              .options = asked};
}

// It reads the tensors in the order in which their faults are best reported.
Multiplication read_multiplication(const Call& call) {
  const auto operation = static_cast<Problem::Operation>(call.operation);
  const Form& form = form_of(operation);
  const Checked a(call, kA, {kE4m3, kBf16, kFp16}, form.a);
  const Checked b(call, kB, {a.type()}, form.b);
  const Checked d = form.is_gradient ? Checked(call, kD, {kFp32}, form.d)
                                     : Checked(call, kD, {kBf16, kFp16, kFp32}, form.d);
  const auto [m, n, k] = std::array{a.rows(), b.rows(), a.columns()};
  const int64_t groups = (form.layout == Layout::kAlongK ? d : b).groups();
  Problem problem = {m, n, k, operation, groups, call.expected_rows, a.type(), d.type()};

  require_k_major(fmt::format("[{}, {}]", m, k), k, fmt::format("[{}, {}]", n, b.columns()), n,
                  b.columns());
  if (groups == 0 && m != 0 && form.layout == Layout::kContiguous) {
    refuse("B", "a group for A's rows", "none");
  }
  a.require_shape(groups, m, k, "a matrix for each of B's");
  d.require_shape(groups, m, n, "A's rows by B's rows");
  const Variant variant = read_variant(call, form, a, b);
  require_extents(problem, variant);
  Spacings spacings = {operation == kBatched};
  Strides strides = {spacings.line_of(a, variant.transposed_a ? a.transposed() : a.row_major()),
                     spacings.line_of(b, variant.transposed_b ? b.transposed() : b.row_major()),
                     spacings.line_of(d, d.row_major())};
  if (!are_apart(d, d.row_major())) d.refuse_strides("matrices that do not overlap");
  read_scales(call, problem, variant, spacings, strides);
  check_table_and_bias(call, problem, form);

  if (!spacings.stacked && groups != 0) problem.operation = kGemm;
  std::optional<Gemm> gemm = describe(problem, call.options, variant);
  if (gemm) gemm->strides = strides;
  if (call.has(kWorkspace)) {
    constexpr int64_t kMostPackedK = 1 << 26;  // see PackedMap
    require_type("A", a.type(), {kE4m3});
    for (const Checked& operand : {a, b}) operand.require_stacked(operand.packed());
    if (k > kMostPackedK) refuse("K", fmt::format("at most {}", kMostPackedK), std::to_string(k));
    if (gemm) gemm->options.has_packed_groups = true;
  }
  return {gemm, spacings.stacked ? 1 : groups};
}

}  // namespace stepgemm::library
