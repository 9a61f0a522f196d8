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
constexpr std::array<Form, 6> kForms = {{{Layout::kDense, "MK", "NK", "MN"},
                                         {Layout::kMasked, "GMK", "GNK", "GMN"},
                                         {Layout::kContiguous, "MK", "GNK", "MN"},
                                         {Layout::kMasked, "GMK", "GNK", "GMN"},
                                         {Layout::kDense, "MK", "NK", "MN", true},
                                         {Layout::kAlongK, "MK", "NK", "GMN", true}}};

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
void require_extents(const Problem& problem, const Form& form) {
  const int64_t k = problem.k == 0 && form.is_gradient ? kScaleBlock : problem.k;
  if (const auto rule = broken_shape_rule({problem.m == 0 ? 1 : problem.m, problem.n, k})) {
    throw std::invalid_argument(*rule);
  }
}

Shape guess_groups(const Problem& problem, Layout layout, int64_t alignment) {
  Shape shape = {problem.m, problem.n, problem.k};
  if (layout == Layout::kMasked) {
    const bool has_hint = problem.operation == kMasked && problem.expected_rows != 0;
    const int64_t rows = has_hint ? std::min(problem.expected_rows, shape.m) : shape.m;
    shape.groups.assign(problem.groups, static_cast<int32_t>(rows));
  } else if (layout == Layout::kContiguous) {
    shape.alignment = useful_alignment(alignment);
    shape.groups = equal_shares(problem.m, problem.groups, shape.alignment);
    shape.m = shape.groups.back();
    shape.cut_rows = problem.m;
  } else if (layout == Layout::kAlongK) {
    shape.groups = equal_shares(problem.k, problem.groups, kScaleBlock);
  }
  return in_layout(shape, layout);
}

GemmOptions read_options(const Problem& problem, const Options& options, const Form& form) {
  const char* const usual = form.is_gradient ? "n" : "nk";
  const std::string_view letters = options.compiled_dims != nullptr ? options.compiled_dims : usual;
  if (letters.find_first_not_of("mnk") != std::string_view::npos) {
    refuse("compiled_dims", "only the letters m, n and k", fmt::format("'{}'", letters));
  }
  const bool has_bias = options.bias.rank != 0;
  if (has_bias && form.is_gradient) refuse("the bias", "none, in a weight gradient", "a tensor");
  if (has_bias) require_type("the bias", options.bias.type, {kBf16, kFp32});
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  return {.compile_m = has('m'),
          .compile_n = has('n'),
          .compile_k = has('k'),
          .fp32_output = problem.output == kFp32 && !form.is_gradient,
          .bias_bytes = has_bias ? type_bytes(options.bias.type) : 0,
          .batch_invariant = options.batch_invariant,
          .has_guessed_counts = problem.operation == kMasked};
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

void read_scales(const Call& call, const Problem& problem, const Form& form, Spacings& spacings,
                 Strides& strides) {
  if (problem.input == kBf16) {
    if (call.has(kAScales)) refuse(call.name(kAScales), "none, as A is BF16", "a tensor");
    if (call.has(kBScales)) refuse(call.name(kBScales), "none, as B is BF16", "a tensor");
    return;
  }
  const int64_t blocks = ceil_div(problem.k, kScaleBlock);
  const Checked a(call, kAScales, {kFp32}, form.a);
  a.require_shape(problem.groups, problem.m, blocks, "a scale for each 1x128 of A");
  strides.a_scales = spacings.line_of(a, a.column_major());
  const Checked b(call, kBScales, {kFp32}, form.b);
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
    const bool by_row = form.layout == Layout::kContiguous;
    const Checked table(call, call.table(), {kInt32}, by_row ? "M" : "G");
    table.require_shape(1, 1, by_row ? problem.m : problem.groups,
                        by_row ? "an entry for each row" : "an entry for each group");
    table.require_stacked(table.packed());
  }
  if (form.is_gradient || !call.has(kBias)) return;
  const Checked bias(call, kBias, {kBf16, kFp32}, form.b.starts_with('G') ? "GN" : "N");
  bias.require_shape(1, problem.groups, problem.n, "a value for each row of B");
  bias.require_stacked(bias.packed());
}

}  // namespace

std::optional<Gemm> describe(const Problem& problem, const Options& options) {
  const Form& form = kForms.at(static_cast<size_t>(problem.operation));
  require_type("A", problem.input, {kE4m3, kBf16});
  if (form.is_gradient) require_type("A", problem.input, {kE4m3});
  if (!form.is_gradient) require_type("D", problem.output, {kBf16, kFp32});
  require_extents(problem, form);
  if (problem.operation == kMasked && problem.expected_rows < 0) {
    refuse("expected_rows", "0 or more", std::to_string(problem.expected_rows));
  }
  if (form.layout == Layout::kAlongK && problem.k % kScaleBlock != 0) {
    refuse("K", "a multiple of 128, as each group is padded to one", std::to_string(problem.k));
  }
  if (form.layout == Layout::kContiguous) {
    require_alignment(options.alignment, std::to_string(options.alignment));
  }
  const GemmOptions asked = read_options(problem, options, form);
  if (problem.groups == 0 || problem.m == 0 || problem.k == 0) return std::nullopt;
  const Recipe of_input = problem.input == kBf16 ? Recipe::kBf16 : Recipe::kBlock;
  const bool is_one_matrix = problem.operation == kBatched && problem.groups == 1;
  return Gemm{.shape = guess_groups(problem, is_one_matrix ? Layout::kDense : form.layout,
                                    options.alignment),
              .recipe = form.is_gradient ? Recipe::kGradient : of_input,
              .options = asked};
}

// It reads the tensors in the order in which their faults are best reported.
Multiplication read_multiplication(const Call& call) {
  const auto operation = static_cast<Problem::Operation>(call.operation);
  const Form& form = kForms.at(static_cast<size_t>(operation));
  const Checked a = form.is_gradient ? Checked(call, kA, {kE4m3}, form.a)
                                     : Checked(call, kA, {kE4m3, kBf16}, form.a);
  const Checked b(call, kB, {a.type()}, form.b);
  const Checked d = form.is_gradient ? Checked(call, kD, {kFp32}, form.d)
                                     : Checked(call, kD, {kBf16, kFp32}, form.d);
  const auto [m, n, k] = std::array{a.rows(), b.rows(), a.columns()};
  const int64_t groups = (form.layout == Layout::kAlongK ? d : b).groups();
  Problem problem = {m, n, k, operation, groups, call.expected_rows, a.type(), d.type()};

  require_k_major(fmt::format("[{}, {}]", m, k), k, fmt::format("[{}, {}]", n, b.columns()), n,
                  b.columns());
  if (groups == 0 && m != 0 && operation == kContiguous)
    refuse("B", "a group for A's rows", "none");
  a.require_shape(groups, m, k, "a matrix for each of B's");
  d.require_shape(groups, m, n, "A's rows by B's rows");
  require_extents(problem, form);
  Spacings spacings = {operation == kBatched};
  Strides strides = {spacings.line_of(a, a.row_major()), spacings.line_of(b, b.row_major()),
                     spacings.line_of(d, d.row_major())};
  if (!are_apart(d, d.row_major())) d.refuse_strides("matrices that do not overlap");
  read_scales(call, problem, form, spacings, strides);
  check_table_and_bias(call, problem, form);

  if (!spacings.stacked && groups != 0) problem.operation = kGemm;
  std::optional<Gemm> gemm = describe(problem, call.options);
  if (gemm) gemm->strides = strides;
  return {gemm, spacings.stacked ? 1 : groups};
}

}  // namespace stepgemm::library
