// A wrong table of groups is refused: always by the emulator, and by a card on request.
#include "tests/library/tensors.h"

namespace stepgemm {
namespace {

using enum Type;

constexpr uint8_t kOne = 0x38;  // in E4M3
constexpr uint8_t kMinusZero = 0x80;
constexpr uint8_t kNan = 0x7F;

class Values : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    options_.check_values = GetParam() == DeviceKind::kGpu;
  }

  Tensor table(const std::vector<int32_t>& values) {
    return {place(values), kInt32, {std::ssize(values)}};
  }

  // So many rows of each index.
  Tensor row_groups(const std::vector<std::pair<int, int32_t>>& runs) {
    std::vector<int32_t> values;
    for (const auto& [rows, group] : runs) values.insert(values.end(), rows, group);
    return table(values);
  }
};

TEST_P(Values, a_count_is_from_zero_to_m) {
  const Tensors t = tensors_for({70, 136, 272, {70, 0, 3}, kDefaultAlignment, Layout::kMasked});
  const auto with = [&](const std::vector<int32_t>& counts) {
    return [&, counts] { masked_gemm(t.a, t.b, t.d, table(counts), 1, options_); };
  };
  EXPECT_THAT(with({70, 71, 3}),
              is_refused("counts, for group 1: expected 0 to 70, which is M, got 71"));
  EXPECT_THAT(with({70, 0, -1}), is_refused("for group 2: expected 0 to 70, which is M, got -1"));
  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));
  with({70, 0, 3})();
  expect_right(t);
}

TEST_P(Values, a_contiguous_group_exists_and_begins_on_the_alignment) {
  const Tensors t = tensors_for({70, 136, 272, {70, 0, 3}, kDefaultAlignment, Layout::kContiguous});
  const auto with = [&](const Tensor& indices) {
    return [&, indices] { contiguous_gemm(t.a, t.b, t.d, indices, options_); };
  };
  EXPECT_THAT(with(row_groups({{64, 0}, {64, 1}, {128, 2}})),
              is_refused("row_groups, at row 64: expected each group to begin on a multiple of the "
                         "alignment, 128 rows, got group 1 after 0"));
  EXPECT_THAT(with(row_groups({{129, -1}, {127, 2}})), is_refused("at row 129"));
  EXPECT_THAT(with(row_groups({{16, 0}, {1, -1}, {239, 0}})), is_refused("at row 17"));
  EXPECT_THAT(with(row_groups({{128, 0}, {128, 3}})),
              is_refused("at row 128: expected a group from 0 to 2, or -1 for padding, got 3"));
  EXPECT_THAT(fetch<uint16_t>(t.d), testing::Each(kUnwritten));

  // Servers pass these: groups in any order, and padding that has its group's index.
  with(row_groups({{128, 2}, {5, 0}, {123, -2}}))();
  with(row_groups({{128, 0}, {128, 2}}))();
  expect_right(t);
}

TEST_P(Values, groups_along_k_fit_and_are_padded_with_zeros) {
  constexpr int64_t kRows = 8;
  constexpr int64_t kK = 384;
  // Ones, but for the padding of a first group of 100.
  const auto padded_with = [&](uint8_t code) {
    std::vector<uint8_t> values(kRows * kK, kOne);
    for (int64_t row = 0; row < kRows; ++row) std::fill_n(&values[row * kK + 100], 28, kMinusZero);
    values[(kRows - 1) * kK + 127] = code;
    return Operand{{place(values), kE4m3, {kRows, kK}},
                   {place(std::vector<float>(kRows * 3, 1)), kFp32, {kRows, 3}, {1, kRows}}};
  };
  const Tensor d(place(std::vector<float>(2 * kRows * kRows)), kFp32, {2, kRows, kRows});
  const auto with = [&](const std::vector<int32_t>& ks, uint8_t in_a, uint8_t in_b) {
    return [&, ks, in_a, in_b] {
      grouped_weight_gradient(padded_with(in_a), padded_with(in_b), d, table(ks), options_);
    };
  };
  EXPECT_THAT(with({100, 284}, 0, 0),
              is_refused("group_ks, for group 1: expected at most the 256 columns that are left"));
  EXPECT_THAT(with({-1, 128}, 0, 0), is_refused("for group 0: expected 0 to 384, which is K"));
  EXPECT_THAT(
      with({100, 128}, kOne, kOne),
      is_refused("the padding of group 0: expected zeros in the columns 100 to 127 of A and "
                 "B, got other values in column 127"));
  EXPECT_THAT(with({100, 128}, 0, kNan), is_refused("got a NaN in column 127"));
  EXPECT_THAT(with({100, 129}, 0, 0), is_refused("the padding of group 1"));
  EXPECT_THAT(fetch<float>(d), testing::Each(0));

  with({100, 128}, kOne, 0)();  // zeros on one side will do, and K may have room to spare
  std::vector<float> sums(kRows * kRows, 100);
  sums.resize(2 * sums.size(), 128);
  EXPECT_EQ(fetch<float>(d), sums);
}

INSTANTIATE_TEST_SUITE_P(On, Values, testing::Values(DeviceKind::kEmulator, DeviceKind::kGpu),
                         device_name);

}  // namespace
}  // namespace stepgemm
