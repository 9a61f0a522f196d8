// A bad argument is refused by name, before anything is compiled or launched.

#include "library/gemm_rules.h"
#include "tests/library/tensors.h"

namespace stepgemm {
namespace {

using enum Type;

struct Arguments {
  Operand a = {{nullptr, kE4m3, {6, 256}}, {nullptr, kFp32, {6, 2}, {1, 8}}};
  Operand b = {{nullptr, kE4m3, {136, 256}}, {nullptr, kFp32, {2, 2}}};
  Tensor d = {nullptr, kBf16, {6, 136}};
  Options options = {.device = kCompileOnly};
};

Arguments with_groups() {
  return {.a = {{nullptr, kBf16, {3, 6, 256}}},
          .b = {{nullptr, kBf16, {3, 136, 256}}},
          .d = {nullptr, kBf16, {3, 6, 136}}};
}

TEST(Rules, a_transposed_operand_must_suit_its_boxes) {
  const Options options = {.device = kCompileOnly};
  const Arguments x = with_groups();
  const Operand b = {{nullptr, kBf16, {136, 256}}};
  EXPECT_THAT([&] { gemm({{nullptr, kBf16, {6, 256}, {1, 8}}}, b, Arguments().d, options); },
              is_refused("M: expected a multiple of 8"));
  EXPECT_THAT(
      [&] { batched_gemm({{nullptr, kBf16, {3, 6, 256}, {2048, 1, 8}}}, x.b, x.d, options); },
      is_refused("A: expected K as the contiguous dimension"));
  const Operand short_b = {{nullptr, kBf16, {3, 136, 32}, {4352, 1, 136}}};
  EXPECT_THAT([&] { batched_gemm({{nullptr, kBf16, {3, 6, 32}}}, short_b, x.d, options); },
              is_refused("K: expected a multiple of 64"));
}

TEST(Rules, a_variant_must_suit_its_problem) {
  const auto warm = [](Type input, const Variant& variant) {
    return [=] { warm_up({{.m = 8, .n = 8, .k = 16, .input = input}}, {}, 1, variant); };
  };
  constexpr auto kRows = Variant::Scaling::kRows;
  EXPECT_THAT(warm(kE4m3, {.a_scaling = kRows}), is_refused("blocks for both operands"));
  EXPECT_THAT(warm(kBf16, {kRows, kRows}), is_refused("row scales: expected E4M3"));
  EXPECT_THAT(warm(kE4m3, {.transposed_b = true}), is_refused("expected 16 bits"));
}

TEST(Rules, gemm_names_what_is_wrong) {
  using Change = void (*)(Arguments&);
  const std::vector<std::pair<Change, const char*>> faults = {
      {[](auto& x) { x.a.values.type = kFp32; }, "A: expected E4M3 or BF16 or FP16, got FP32"},
      {[](auto& x) { x.b.values.type = kBf16; }, "B: expected E4M3, got BF16"},
      {[](auto& x) { x.d.type = kE4m3; }, "D: expected BF16 or FP16 or FP32, got E4M3"},
      {[](auto& x) { x.d.rank = 7; }, "D: expected a tensor [M, N], got one of rank 7"},
      {[](auto& x) { x.d.shape[0] = 5; }, "D: expected the shape [6, 136] (A's rows by B's rows)"},
      {[](auto& x) { x.d.shape[0] = -6; }, "D: expected extents from 0"},
      {[](auto& x) { x.d.strides = {1, 6}; }, "D: expected a row-major layout, got the shape"},
      {[](auto& x) { x.d.strides[0] = 0; }, "D: expected a row-major layout"},
      {[](auto& x) { x.d.strides[0] = -136; }, "D: expected no negative stride"},
      {[](auto& x) { x.d.strides[0] = INT64_MAX; }, "D: expected less than 1 TiB"},
      {[](auto& x) { x.a.values.strides[0] = 264; }, "strides are multiples of 16 bytes"},
      {[](auto& x) { x.b.values = {nullptr, kE4m3, {256, 136}}; }, "B probably needs transposing"},
      {[](auto& x) { x.b.values.shape[0] = x.d.shape[1] = 132; }, "N must be a positive multiple"},
      {[](auto& x) { x.a.scales = {}; }, "A's scales: expected a tensor of rank 2, got none"},
      {[](auto& x) { x.a.scales.type = kInt32; }, "A's scales: expected FP32, got Int32"},
      {[](auto& x) { x.a.scales.shape[1] = 1; },
       "[6, 2] (a scale for each 1x128 of A), got [6, 1]"},
      {[](auto& x) { x.a.scales.strides = {2, 1}; }, "which transpose_scales makes"},
      {[](auto& x) { x.a.scales.strides[1] = 6; }, "strides are multiples of 16 bytes"},
      {[](auto& x) { x.b.scales.shape[0] = 136; }, "[2, 2] (a scale for each 128x128 of B)"},
      {[](auto& x) { x.b.scales.strides = {1, 2}; }, "B's scales: expected a row-major layout"},
      {[](auto& x) { x.a.values.type = x.b.values.type = kBf16; },
       "expected none, as A has 16 bits"},
      {[](auto& x) { x.options.bias = {nullptr, kFp32, {6}}; },
       "the bias: expected the shape [136]"},
      {[](auto& x) { x.options.compiled_dims = "NK"; }, "only the letters m, n and k, got 'NK'"},
      {[](auto& x) { x.options.sm_count = -1; }, "sm_count: expected 0 or more"},
      {[](auto& x) { x.options.device = -9; }, "the device: expected a card's number"},
  };
  for (const auto& [change, message] : faults) {
    Arguments x;
    change(x);
    EXPECT_THAT([&] { gemm(x.a, x.b, x.d, x.options); }, is_refused(message));
  }
}

TEST(Rules, grouped_calls_name_what_is_wrong) {
  Arguments x = with_groups();
  const Tensor counts(nullptr, kInt32, {3});
  EXPECT_THAT([&] { masked_gemm(x.a, x.b, x.d, {nullptr, kInt32, {2}}, 1, x.options); },
              is_refused("counts: expected the shape [3]"));
  EXPECT_THAT([&] { masked_gemm(x.a, x.b, x.d, {nullptr, kInt32, {3}, {2}}, 1, x.options); },
              is_refused("counts: expected a row-major layout without gaps"));
  EXPECT_THAT([&] { masked_gemm(x.a, x.b, x.d, counts, -1, x.options); },
              is_refused("expected_rows: expected 0 or more"));
  x.d.strides[0] *= 2;
  EXPECT_THAT([&] { masked_gemm(x.a, x.b, x.d, counts, 1, x.options); },
              is_refused("D: expected groups that follow each other without a gap"));
  for (const int64_t rows_apart : {0, 1, 5}) {
    x.d.strides[0] = rows_apart * x.d.strides[1];
    EXPECT_THAT([&] { batched_gemm(x.a, x.b, x.d, x.options); }, is_refused("do not overlap"));
  }

  const Operand a = {{nullptr, kBf16, {6, 256}}};
  const Tensor rows(nullptr, kInt32, {6});
  const Tensor d = Arguments().d;
  x.options.alignment = 96;
  EXPECT_THAT([&] { contiguous_gemm(a, x.b, d, rows, x.options); },
              is_refused("bad alignment '96'"));
  x.options.alignment = 128;
  x.b.values.shape[0] = 0;
  EXPECT_THAT([&] { contiguous_gemm(a, x.b, d, rows, x.options); },
              is_refused("B: expected a group"));
}

TEST(Rules, weight_gradients_name_what_is_wrong) {
  Arguments x;
  const auto call = [&] { weight_gradient(x.a, x.b, x.d, x.options); };
  EXPECT_THAT(call, is_refused("D: expected FP32, got BF16"));
  x.d.type = kFp32;
  EXPECT_THAT(call, is_refused("[136, 2] (a scale for each 1x128 of B), got [2, 2]"));
  x.b.scales = {nullptr, kFp32, {136, 2}, {1, 136}};
  x.options.bias = {nullptr, kFp32, {136}};
  EXPECT_THAT(call, is_refused("the bias: expected none"));
}

TEST(Rules, casts_name_what_is_wrong) {
  Arguments x;
  const Tensor input(nullptr, kBf16, {6, 256});
  const auto tokens = [&](const Tensor& from) {
    return [&, from] { quantize_tokens(from, x.a, Rounding::kExact, x.options); };
  };
  EXPECT_THAT(tokens(x.a.values), is_refused("the input: expected BF16 or FP16 or FP32, got E4M3"));
  EXPECT_THAT(
      tokens({nullptr, kBf16, {6, 256}, {260, 1}}),
      is_refused(
          "multiples of 16 bytes, got the shape [6, 256] with the strides [260, 1]: use a copy"));
  EXPECT_THAT(tokens({nullptr, kBf16, {6, 256}, {1, 8}}),
              is_refused("expected a row-major layout"));
  EXPECT_THAT(tokens({nullptr, kBf16, {6, 128}}), is_refused("the output: expected the shape"));
  x.a.scales.strides[1] = 4;
  EXPECT_THAT(tokens(input), is_refused("the output's scales: expected the column-major layout"));
}

TEST(Rules, a_tensor_has_one_to_three_extents_and_as_many_strides) {
  EXPECT_THAT([] { Tensor(nullptr, kBf16, {1, 2, 3, 4}); }, is_refused("got 4 and 0"));
  EXPECT_THAT([] { Tensor(nullptr, kBf16, {1, 2}, {1}); }, is_refused("got 2 and 1"));
}

TEST(Rules, without_rows_a_call_does_nothing_and_needs_no_addresses) {
  Arguments x;
  x.options.device = kEmulator;
  x.a.values.shape[0] = x.a.scales.shape[0] = x.d.shape[0] = 0;
  EXPECT_NO_THROW(gemm(x.a, x.b, x.d, x.options));
  EXPECT_NO_THROW(quantize_tokens({nullptr, kBf16, {0, 256}}, x.a, Rounding::kExact, x.options));
}

TEST(Rules, the_stride_of_an_extent_of_one_is_ignored) {
  const Arguments x = {.a = {{nullptr, kE4m3, {1, 128}, {3, 1}}, {nullptr, kFp32, {1, 1}, {-5, 7}}},
                       .b = {{nullptr, kE4m3, {8, 128}}, {nullptr, kFp32, {1, 1}, {0, 0}}},
                       .d = {nullptr, kBf16, {1, 8}, {1, 1}}};
  const library::Call call = {library::Operation::kGemm,
                              {&x.a.values, &x.a.scales, &x.b.values, &x.b.scales, &x.d},
                              x.options};
  const Strides strides = library::read_multiplication(call).gemm.value_or(Gemm()).strides;
  EXPECT_THAT((std::array{strides.a, strides.a_scales, strides.d}),
              testing::ElementsAre(128, 4, 8));
}

TEST(Rules, a_card_that_is_not_there_is_an_error_that_says_why) {
  if (!why_no_gpu()) GTEST_SKIP() << "this machine has a card";
  const Arguments x;
  EXPECT_THAT([&] { gemm(x.a, x.b, x.d); }, testing::ThrowsMessage<std::runtime_error>(
                                                testing::ContainsRegex("NVIDIA|CUDA|Hopper")));
}

}  // namespace
}  // namespace stepgemm
