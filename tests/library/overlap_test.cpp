// An output may share no byte with another tensor, but may interleave with it.
#include "library/overlap.h"

#include <random>
#include <set>

#include "tests/library/tensors.h"

namespace stepgemm {
namespace {

using enum Type;

std::set<uintptr_t> bytes_of(const Tensor& view) {
  std::set<uintptr_t> bytes;
  const int size = library::type_bytes(view.type);
  for (int64_t i = 0; i < view.shape[0] * view.shape[1] * view.shape[2] * size; ++i) {
    const int64_t element = i / size;
    const int64_t offset = element % view.shape[2] * view.strides[2] +
                           element / view.shape[2] % view.shape[1] * view.strides[1] +
                           element / view.shape[2] / view.shape[1] * view.strides[0];
    bytes.insert(reinterpret_cast<uintptr_t>(view.data) + offset * size + i % size);
  }
  return bytes;
}

TEST(Overlap, agrees_with_a_list_of_every_byte) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  const auto some_view = [&] {
    return Tensor(reinterpret_cast<const void*>(1000 + below(100)), static_cast<Type>(below(3)),
                  {1 + below(3), below(5), 1 + below(4)}, {below(60), below(20), below(3)});
  };
  int overlapping = 0;
  int interleaved = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const Tensor first = some_view();
    const Tensor second = some_view();
    const std::set<uintptr_t> ours = bytes_of(first);
    const std::set<uintptr_t> theirs = bytes_of(second);
    const bool shares = std::ranges::find_first_of(ours, theirs) != ours.end();
    ASSERT_EQ(library::overlap(library::footprint_of(first), library::footprint_of(second)), shares)
        << "trial " << trial;
    if (shares) {
      ++overlapping;
    } else if (!ours.empty()) {
      interleaved +=
          theirs.lower_bound(*ours.begin()) != theirs.upper_bound(*ours.rbegin()) ? 1 : 0;
    }
  }
  EXPECT_GT(overlapping, 2000);
  EXPECT_GT(interleaved, 1000);
}

class Overlaps : public OnDevice {
 protected:
  static const void* past(const Tensor& tensor, int64_t bytes) {
    return static_cast<const std::byte*>(tensor.data) + bytes;
  }
};

TEST_P(Overlaps, d_may_hold_no_input_of_a_multiplication) {
  Tensors t = tensors_for({70, 136, 272, {70, 0, 3}, kDefaultAlignment, Layout::kMasked});
  options_.bias = blank({nullptr, kBf16, {3, 136}});
  const std::vector<std::pair<Tensor*, std::string>> inputs = {
      {&t.a.values, "A"},          {&t.a.scales, "A's scales"}, {&t.b.values, "B"},
      {&t.b.scales, "B's scales"}, {&t.table, "counts"},        {&options_.bias, "the bias"}};
  for (const auto& [input, name] : inputs) {
    // Only D's last 16 bytes.
    const void* const own = std::exchange(input->data, past(t.d, library::span_bytes(t.d) - 16));
    EXPECT_THAT([&] { masked_gemm(t.a, t.b, t.d, t.table, 1, options_); },
                testing::ThrowsMessage<std::invalid_argument>(testing::AllOf(
                    testing::StartsWith("D overlaps "), testing::HasSubstr(name + ":"))));
    input->data = own;
  }
  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));
}

TEST_P(Overlaps, a_cast_s_outputs_may_hold_neither_its_input_nor_each_other) {
  const Tensor x = blank({nullptr, kFp32, {16, 16}});
  const Tensor values = blank({nullptr, kE4m3, {16, 16}});
  const Tensor scales = blank({nullptr, kFp32, {16, 1}});
  const auto at = [](Tensor tensor, const Tensor& place) {
    tensor.data = place.data;
    return tensor;
  };
  for (const auto quantize : {quantize_tokens, quantize_channels}) {
    const auto into = [&](const Operand& output) {
      return [&, output] { quantize(x, output, Rounding::kExact, options_); };
    };
    EXPECT_THAT(into({at(values, x), scales}), is_refused("the output overlaps the input"));
    EXPECT_THAT(into({values, at(scales, x)}), is_refused("scales overlaps the input"));
    EXPECT_THAT(into({values, at(scales, values)}), is_refused("overlaps the output's scales"));
  }
  EXPECT_THAT([&] { transpose_scales(x, {x.data, kFp32, {16, 16}, {1, 16}}, options_); },
              is_refused("overlaps the input"));
}

TEST_P(Overlaps, a_and_d_may_be_columns_of_one_matrix) {
  constexpr int64_t kM = 70;
  constexpr int64_t kN = 136;
  constexpr int64_t kK = 272;
  constexpr int64_t kWidth = kK + kN;
  const Tensors t = tensors_for({kM, kN, kK}, Recipe::kBf16);
  gemm(t.a, t.b, t.d, options_);
  const auto side_by_side = [&](const std::vector<uint16_t>& right) {
    const std::vector<uint16_t> left = fetch<uint16_t>(t.a.values);
    std::vector<uint16_t> both;
    for (int64_t row = 0; row < kM; ++row) {
      std::copy_n(&left[row * kK], kK, std::back_inserter(both));
      std::copy_n(&right[row * kN], kN, std::back_inserter(both));
    }
    return both;
  };
  const Tensor fused(place(side_by_side(std::vector<uint16_t>(kM * kN))), kBf16, {kM, kWidth});
  const auto multiply_into = [&](int64_t column) {
    gemm({{fused.data, kBf16, {kM, kK}, {kWidth, 1}}}, t.b,
         {past(fused, 2 * column), kBf16, {kM, kN}, {kWidth, 1}}, options_);
  };
  EXPECT_THAT([&] { multiply_into(kK - 8); }, is_refused("D overlaps A"));
  EXPECT_THAT([&] { multiply_into(kK + 8); }, is_refused("D overlaps A")) << "in the next row";
  multiply_into(kK);
  EXPECT_EQ(fetch<uint16_t>(fused), side_by_side(fetch<uint16_t>(t.d)));
}

INSTANTIATE_TEST_SUITE_P(On, Overlaps, testing::Values(DeviceKind::kEmulator, DeviceKind::kGpu),
                         device_name);

}  // namespace
}  // namespace stepgemm
