// Every call of stepgemm.h gives the right result, on both devices.
#include <cstring>
#include <numeric>
#include <thread>

#include "common/numerics/cast.h"
#include "common/numerics/formats.h"
#include "common/numerics/layer_data.h"
#include "common/numerics/tolerance.h"
#include "tests/library/tensors.h"

namespace stepgemm {
namespace {

const Shape kRagged = {70, 136, 272};

Shape grouped(Layout layout, std::vector<int32_t> groups, int64_t alignment = kDefaultAlignment) {
  return {kRagged.m, kRagged.n, kRagged.k, std::move(groups), alignment, layout};
}

class Calls : public OnDevice {
 protected:
  // A copy of a matrix, with `gap` more elements of NaN from one line to the next.
  Tensor with_gaps(const Tensor& matrix, int64_t gap) {
    const int across = matrix.strides[1] == 1 ? 0 : 1;
    Tensor spread = matrix;
    spread.strides[across] += gap;
    const int size = library::type_bytes(matrix.type);
    const auto from = fetch<uint8_t>(matrix);
    std::vector<uint8_t> to(library::span_bytes(spread), 0xFF);
    for (int64_t line = 0; line < matrix.shape[across]; ++line) {
      std::memcpy(&to[line * spread.strides[across] * size],
                  &from[line * matrix.strides[across] * size], matrix.shape[1 - across] * size);
    }
    spread.data = place(to);
    return spread;
  }

  static void keep_rows(Tensors& tensors, int64_t rows) {
    tensors.a.values.shape[0] = tensors.d.shape[0] = tensors.table.shape[0] = rows;
    if (tensors.a.scales.rank != 0) tensors.a.scales.shape[0] = rows;
  }

  Tensors gradient_tensors(const Shape& shape) {
    Tensors made = {test_operands(shape, Recipe::kGradient, DataKind::kScaled), {}, {}, {}, {}};
    const auto operand = [&](const auto& values, const auto& scales, int64_t rows) {
      return Operand{
          {place(values), Type::kE4m3, {rows, stored_k(shape)}},
          {place(scales), Type::kFp32, {rows, k_blocks(shape)}, {1, scale_stride(rows)}}};
    };
    made.a = operand(made.operands.a, made.operands.a_scales, shape.m);
    made.b = operand(made.operands.b, made.operands.b_scales, shape.n);
    std::vector<float> sums(stored_rows(shape) * shape.n);
    for (int64_t i = 0; i < std::ssize(sums); ++i) sums[i] = tolerance::initial_sum(i);
    made.d = {place(sums), Type::kFp32, {group_count(shape), shape.m, shape.n}};
    made.table = {place(group_counts(shape)), Type::kInt32, {group_count(shape)}};
    return made;
  }
};

TEST_P(Calls, gemm_is_right_with_few_rows_and_with_many) {
  for (const Recipe recipe : {Recipe::kBlock, Recipe::kBf16}) {
    for (const Shape& shape : {Shape{1, kRagged.n, kRagged.k}, kRagged}) {
      const Tensors t = tensors_for(shape, recipe);
      gemm(t.a, t.b, t.d, options_);
      expect_right(t);
    }
  }
}

TEST_P(Calls, a_warm_call_takes_other_addresses) {
  for (int call = 0; call < 3; ++call) {
    const Tensors t = tensors_for(kRagged);
    gemm(t.a, t.b, t.d, options_);
    expect_right(t);
  }
}

TEST_P(Calls, gaps_between_rows_change_nothing_and_stay_unwritten) {
  const Tensors t = tensors_for(kRagged);
  gemm(t.a, t.b, t.d, options_);
  const Tensor expected = with_gaps(t.d, 8);
  const Tensor d = blank(expected);
  gemm({with_gaps(t.a.values, 16), with_gaps(t.a.scales, 4)},
       {with_gaps(t.b.values, 48), t.b.scales}, d, options_);
  EXPECT_EQ(fetch<uint16_t>(d), fetch<uint16_t>(expected));
}

TEST_P(Calls, a_bias_is_added_in_fp32_before_the_rounding) {
  const Tensors t = tensors_for(kRagged);
  options_.batch_invariant = true;
  const Tensor sums = blank({nullptr, Type::kFp32, {kRagged.m, kRagged.n}});
  gemm(t.a, t.b, sums, options_);
  std::vector<float> bias(kRagged.n);
  std::iota(bias.begin(), bias.end(), -60.3F);
  options_.bias = {place(bias), Type::kFp32, {kRagged.n}};
  gemm(t.a, t.b, t.d, options_);

  std::vector<uint16_t> expected;
  for (const float sum : fetch<float>(sums)) {
    expected.push_back(float_to_bf16(sum + bias[expected.size() % bias.size()]));
  }
  EXPECT_EQ(fetch<uint16_t>(t.d), expected);
}

TEST_P(Calls, any_dimensions_may_be_compiled_in) {
  for (const char* letters : {"", "mnk"}) {
    options_.compiled_dims = letters;
    const Tensors t = tensors_for(kRagged);
    gemm(t.a, t.b, t.d, options_);
    expect_right(t);
  }
}

TEST_P(Calls, in_the_batch_invariant_mode_a_row_does_not_depend_on_m) {
  const Shape shape = {130, 64, 4096};
  Tensors t = tensors_for(shape);
  const auto first_rows = [&](int64_t m, bool invariant, int sm_count = 0) {
    constexpr int64_t kRows = 8;
    options_.batch_invariant = invariant;
    options_.sm_count = sm_count;
    keep_rows(t, m);
    const Tensor d = blank({nullptr, Type::kFp32, {m, shape.n}});
    gemm(t.a, t.b, d, options_);
    std::vector<float> values = fetch<float>(d);
    values.resize(kRows * shape.n);
    return values;
  };
  const std::vector<float> alone = first_rows(8, true);
  EXPECT_EQ(first_rows(130, true), alone);
  EXPECT_EQ(first_rows(130, true, 2), alone) << "with few SMs, step 13 takes step 17's place";
  EXPECT_NE(first_rows(8, false), alone) << "the shape must be one whose K would be split";
}

TEST_P(Calls, a_batch_is_right_whether_or_not_it_is_stacked) {
  const auto m = static_cast<int32_t>(kRagged.m);
  for (const Recipe recipe : {Recipe::kBlock, Recipe::kBf16}) {
    Tensors t = tensors_for(grouped(Layout::kMasked, {m, m, m}), recipe);
    batched_gemm(t.a, t.b, t.d, options_);
    expect_right(t);

    // The middle matrix is left out. K is too short to be split, so the bits are the same.
    std::vector<uint16_t> expected = fetch<uint16_t>(t.d);
    std::fill_n(expected.begin() + m * kRagged.n, m * kRagged.n, kUnwritten);
    t.d = blank(t.d);
    for (Tensor* tensor : {&t.a.values, &t.a.scales, &t.b.values, &t.b.scales, &t.d}) {
      tensor->shape[0] = 2;
      tensor->strides[0] *= 2;
    }
    Options invariant = options_;
    invariant.batch_invariant = true;
    batched_gemm(t.a, t.b, t.d, invariant);
    EXPECT_EQ(fetch<uint16_t>(t.d), expected);
  }
}

TEST_P(Calls, masked_groups_are_right_whatever_was_expected) {
  for (const Recipe recipe : {Recipe::kBlock, Recipe::kBf16}) {
    const Tensors t = tensors_for(grouped(Layout::kMasked, {70, 0, 3}), recipe);
    masked_gemm(t.a, t.b, t.d, t.table, 1, options_);
    expect_right(t);
  }
}

TEST_P(Calls, contiguous_groups_need_no_padding_after_the_last) {
  options_.alignment = 64;
  for (const Recipe recipe : {Recipe::kBlock, Recipe::kBf16}) {
    Tensors t = tensors_for(grouped(Layout::kContiguous, {70, 0, 3}, options_.alignment), recipe);
    const Tensor whole = t.d;
    keep_rows(t, 2 * options_.alignment + 3);
    contiguous_gemm(t.a, t.b, t.d, t.table, options_);
    const size_t kept = fetch<uint16_t>(t.d).size();
    t.d = whole;
    expect_right(t);
    const std::vector<uint16_t> all = fetch<uint16_t>(whole);
    EXPECT_THAT(std::span(all).subspan(kept), testing::Each(kUnwritten));
  }
}

TEST_P(Calls, weight_gradients_are_added_to_d) {
  const Tensors dense = gradient_tensors(kRagged);
  weight_gradient(dense.a, dense.b, first_group(dense.d), options_);
  expect_right(dense);

  const Tensors groups = gradient_tensors(grouped(Layout::kAlongK, {272, 0, 5}));
  grouped_weight_gradient(groups.a, groups.b, groups.d, groups.table, options_);
  expect_right(groups);
}

TEST_P(Calls, the_quantizers_are_exact_and_stay_inside_their_tensors) {
  constexpr int64_t kRows = 130;
  constexpr int64_t kColumns = 136;
  std::vector<float> values(kRows * kColumns);
  std::iota(values.begin(), values.end(), -9000.5F);
  const Tensor input(place(values), Type::kFp32, {kRows, kColumns});
  const auto token_scales = [&](int64_t rows) {
    return blank({nullptr, Type::kFp32, {rows, 2}, {1, scale_stride(rows)}});
  };
  const auto expect_exact = [&](const Operand& got, Scaling scaling, bool power_of_two) {
    const QuantizedMatrix wanted =
        quantize(Cast{scaling, kRows, kColumns, kScaleBlock, power_of_two}, values);
    EXPECT_EQ(fetch<uint8_t>(got.values), wanted.values);
    const std::vector<float> scales = fetch<float>(got.scales);
    EXPECT_EQ(scales.front(), wanted.scales.front());
    EXPECT_EQ(scales.back(), wanted.scales[scales.size() - 1]);
  };
  const Tensor same = {nullptr, Type::kE4m3, {kRows, kColumns}};

  const Operand tokens = {blank(same), token_scales(kRows)};
  quantize_tokens(input, tokens, Rounding::kPowerOfTwo, options_);
  expect_exact(tokens, Scaling::kToken, true);

  const Operand blocks = {blank(same), blank({nullptr, Type::kFp32, {2, 2}})};
  quantize_blocks(input, blocks, Rounding::kExact, options_);
  expect_exact(blocks, Scaling::kBlock, false);

  const Operand channels = {blank({nullptr, Type::kE4m3, {kColumns, 144}}), token_scales(kColumns)};
  quantize_channels(input, channels, Rounding::kExact, options_);
  expect_exact(channels, Scaling::kChannel, false);

  const Tensor transposed = token_scales(3);
  transpose_scales({place(std::vector<float>{1, 2, 3, 4, 5, 6}), Type::kFp32, {3, 2}}, transposed,
                   options_);
  EXPECT_THAT(fetch<float>(transposed), testing::ElementsAre(1, 3, 5, testing::IsNan(), 2, 4, 6));
}

TEST_P(Calls, gaps_in_a_cast_s_tensors_change_nothing_and_stay_unwritten) {
  using enum Type;
  constexpr int64_t kRows = 130;
  constexpr int64_t kColumns = 136;
  std::vector<float> values(kRows * kColumns);
  std::iota(values.begin(), values.end(), -9000.5F);
  const Tensor input(place(values), kFp32, {kRows, kColumns});
  const auto expect_same = [&](auto quantize, const Tensor& matrix, const Tensor& scales, int gap) {
    const Operand packed = {blank(matrix), blank(scales)};
    quantize(input, packed, Rounding::kExact, options_);
    const Operand expected = {with_gaps(packed.values, 16), with_gaps(packed.scales, gap)};
    const Operand spread = {blank(expected.values), blank(expected.scales)};
    quantize(with_gaps(input, 4), spread, Rounding::kExact, options_);
    EXPECT_EQ(fetch<uint8_t>(spread.values), fetch<uint8_t>(expected.values));
    EXPECT_EQ(fetch<uint32_t>(spread.scales), fetch<uint32_t>(expected.scales));
  };
  const Tensor same = {nullptr, kE4m3, {kRows, kColumns}};
  expect_same(quantize_tokens, same, {nullptr, kFp32, {kRows, 2}, {1, scale_stride(kRows)}}, 8);
  expect_same(quantize_blocks, same, {nullptr, kFp32, {2, 2}}, 0);
  expect_same(quantize_channels, {nullptr, kE4m3, {kColumns, 144}},
              {nullptr, kFp32, {kColumns, 2}, {1, kColumns}}, 8);

  const Tensor transposed = blank({nullptr, kFp32, {1, 2}, {1, 8}});
  transpose_scales({place(std::vector<float>{1, 2}), kFp32, {1, 2}}, transposed, options_);
  EXPECT_EQ(fetch<float>(transposed).back(), 2);
}

TEST_P(Calls, a_batch_that_is_refused_has_written_none_of_its_matrices) {
  const auto m = static_cast<int32_t>(kRagged.m);
  Tensors t = tensors_for(grouped(Layout::kMasked, {m, m, m}));
  t.b.values.strides[0] = 0;  // so each matrix has a launch of its own
  t.b.scales.data = static_cast<const uint16_t*>(t.d.data) + 2 * t.d.strides[0];
  EXPECT_THAT([&] { batched_gemm(t.a, t.b, t.d, options_); }, is_refused("D overlaps B's scales"));
  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));
}

TEST_P(Calls, checking_a_weight_gradient_adds_nothing) {
  Tensors t = gradient_tensors(kRagged);
  const std::vector<float> before = fetch<float>(t.d);
  check_weight_gradient(t.a, t.b, first_group(t.d), options_);
  EXPECT_EQ(fetch<float>(t.d), before);
  t.a.scales.data = t.d.data;
  EXPECT_THAT([&] { check_weight_gradient(t.a, t.b, first_group(t.d), options_); },
              is_refused("D overlaps A's scales"));
}

TEST_P(Calls, threads_may_make_the_same_first_call_at_once) {
  std::vector<Tensors> all;
  for (int i = 0; i < 8; ++i) all.push_back(tensors_for({9 + i % 2, 72, 144}));
  {
    std::vector<std::jthread> threads;
    for (const Tensors& t : all) threads.emplace_back([&] { gemm(t.a, t.b, t.d, options_); });
  }
  for (const Tensors& t : all) expect_right(t);
}

TEST_P(Calls, an_address_is_checked_in_a_warm_call_too) {
  const Tensors t = tensors_for(kRagged);
  gemm(t.a, t.b, blank(t.d), options_);
  Operand a = t.a;
  a.values.data = static_cast<const uint8_t*>(a.values.data) + 8;
  EXPECT_THAT([&] { gemm(a, t.b, t.d, options_); },
              is_refused("A: expected an address that is a multiple of 16, got 8 past one"));
  a.values.data = nullptr;
  EXPECT_THAT([&] { gemm(a, t.b, t.d, options_); },
              is_refused("A: expected an address, got a null"));
  a.values.data = reinterpret_cast<const void*>(0x1000);
  EXPECT_THAT([&] { gemm(a, t.b, t.d, options_); }, is_refused("memory"));
  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));
}

TEST_P(Calls, experts_gives_a_token_with_one_route_what_gated_mlp_gives_it) {
  const Shape shape = {.m = 5, .n = 128, .k = 256, .groups = {1, 1}, .top = 1};
  const LayerData data = test_layer(shape, DataKind::kNormal, 0);
  const auto [tokens, width, hidden] = std::tuple(shape.m, shape.n, shape.k);
  const auto weights = [&](const QuantizedMatrix& matrix, int64_t n, int64_t k) {
    return Operand{{place(matrix.values), Type::kE4m3, {2, n, k}},
                   {place(matrix.scales), Type::kFp32, {2, n / kScaleBlock, k / kScaleBlock}}};
  };
  const Operand w13 = weights(data.weights->w13, 2 * width, hidden);
  const Operand w2 = weights(data.weights->w2, hidden, width);
  const Tensor x = {place(data.x), Type::kBf16, {tokens, hidden}};
  const auto scratch = [&](int64_t bytes) { return blank({nullptr, Type::kE4m3, {bytes}}); };
  options_.batch_invariant = true;

  const Tensor dense = blank(x);
  gated_mlp(x, first_group(w13), first_group(w2), dense,
            scratch(workspace_bytes(tokens, hidden, width)), options_);
  std::vector<uint16_t> expected = fetch<uint16_t>(dense);
  ASSERT_THAT(expected, testing::Each(testing::Ne(kUnwritten)));
  std::fill_n(expected.begin() + hidden, hidden, 0);

  const Tensor ids = {place(std::vector<int64_t>{0, -1, 0, 0, 0}), Type::kInt64, {tokens, 1}};
  const Tensor ones = {place(std::vector(tokens, 1.0F)), Type::kFp32, {tokens, 1}};
  const Tensor out = blank(x);
  const int64_t bytes = workspace_bytes(tokens, hidden, width, 2, 1);
  EXPECT_THROW(experts(x, w13, w2, ids, ones, out, scratch(16), options_), std::invalid_argument);
  experts(x, w13, w2, ids, ones, out, scratch(bytes), options_);
  EXPECT_EQ(fetch<uint16_t>(out), expected);
}

INSTANTIATE_TEST_SUITE_P(On, Calls, testing::Values(DeviceKind::kEmulator, DeviceKind::kGpu),
                         device_name);

}  // namespace
}  // namespace stepgemm
