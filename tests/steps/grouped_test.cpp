// What the grouped steps promise beyond the hard cases, and that the check holds them to it.
#include <gmock/gmock.h>

#include <random>

#include "bench/check/device_check.h"
#include "bench/check/verify.h"
#include "common/files/shapes.h"
#include "common/numerics/test_data.h"
#include "common/runtime/emulator_device.h"
#include "tests/steps/changing_counts.h"

namespace stepgemm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Shape arranged(std::string_view step, std::string_view shape) {
  return find_step(step).arrange(parse_shape(shape));
}

TEST(Groups, LieWhereTheirLayoutSays) {
  const Shape contiguous = arranged("14", "65x8x16:65,0,2@64");
  std::vector<int32_t> expected(192, -1);
  std::fill_n(expected.begin(), 65, 0);
  std::fill_n(expected.begin() + 128, 2, 2);
  EXPECT_EQ(row_groups(contiguous), expected);
  EXPECT_EQ(least_bytes(contiguous), 2 * 8 * 16 + 67 * (16 + 2 * 8));

  const Segment last = segments(arranged("15", "65x136x144:65,0,2")).back();
  EXPECT_THAT((std::array{last.first_row, last.rows, last.b, last.a_scales, last.b_scales}),
              ElementsAre(130, 2, 2 * 136 * 144, 2 * 2 * 68, 2 * 2 * 2));
}

TEST(Groups, HavePaddingOfNanAndWeightsOfTheirOwn) {
  for (const char* step : {"14", "15"}) {
    const Operands operands =
        test_operands(arranged(step, "128x8x16:3,5"), Recipe::kBlock, DataKind::kScaled);
    EXPECT_EQ(std::ranges::count(operands.a, 0x7F), (256 - 8) * 16);
    EXPECT_EQ(std::ranges::count_if(operands.a_scales, [](float x) { return x != x; }), 256 - 8);
    const std::span b(operands.b);
    EXPECT_FALSE(std::ranges::equal(b.first(8 * 16), b.last(8 * 16)));
  }
}

TEST(Groups, BothChecksSeeAWrongElementAndAWrittenPaddingRow) {
  const auto device = open_emulator({.sm_count = 2});
  const Operands operands =
      test_operands(arranged("15", "70x72x144:3,0,66"), Recipe::kBlock, DataKind::kScaled);
  DeviceGemm buffers(*device, operands);
  ASSERT_TRUE(verify(*device, parse_contender("15"), operands, buffers).passed());

  const uint16_t huge = 0x7F00;
  const auto checks_after_writing = [&](int64_t row) {
    device->upload(buffers.gemm().d + row * 72 + 71, &huge, sizeof(huge));
    return std::array{
        check_on_cpu(operands, Accumulation::kPromoted, buffers.download_output()),
        check_on_device(*device, buffers.gemm(), Recipe::kBlock, Accumulation::kPromoted)};
  };
  for (const CheckResult& check : checks_after_writing(70 + 69)) {
    EXPECT_FALSE(check.passed());
    EXPECT_EQ(check.wrong_elements, 0);
    EXPECT_THAT(describe_failure(check), HasSubstr("row 69 of group 1"));
  }
  for (const CheckResult& check : checks_after_writing(140 + 65)) {
    EXPECT_THAT(describe_failure(check), HasSubstr("1 of 4968. The first is D[205, 71]"));
    EXPECT_THAT(check.wrong_tiles, ElementsAre(0, 0, 0, 0, 0, 0, 0, 1));
  }
}

TEST(Groups, OneLaunchServesForAnyCounts) {
  const auto device = open_emulator({.sm_count = 4});
  ChangingCounts counts(*device);
  counts.expect_right_after([&] { device->launch(counts.launch); });
}

// Each kernel is compiled once, because neither M nor the groups are constants of it.
TEST(Groups, RandomRowsPassInAnyOrderOfWarps) {
  constexpr int kRounds = 8;
  for (const std::string name :
       {"14:kBlockM=64,kBlockN=64,kClusterBlocks=2", "14:kBlockM=128,kBlockN=160,kClusterBlocks=2",
        "15:kBlockM=64,kBlockN=48,kClusterBlocks=1",
        "15:kBlockM=192,kBlockN=192,kClusterBlocks=2"}) {
    const Contender contender = parse_contender(name + ",kBandTiles=2");
    for (int seed = 1; seed <= kRounds; ++seed) {
      std::mt19937 random(seed);
      Shape shape = {.m = 1 + static_cast<int64_t>(random() % 400), .n = 200, .k = 272};
      shape.alignment = kDefaultAlignment << seed % 2;
      for (int group = 0; group <= seed % 5; ++group) {
        shape.groups.push_back(random() % 4 == 0 ? 0 : static_cast<int>(random() % (shape.m + 1)));
      }
      const auto device = open_emulator({.sm_count = 2 + seed % 4, .schedule = random()});
      const CheckResult check =
          verify(*device, contender,
                 test_operands(contender.arrange(shape), Recipe::kBlock, DataKind::kScaled, seed));
      EXPECT_TRUE(check.passed()) << name << " " << to_string(shape) << "\n"
                                  << describe_failure(check);
    }
  }
}

TEST(Groups, TheSelectorKeepsTilesWithinAGroup) {
  for (const char* shape : {"900x4096x7168:900,800@64", "900x4096x7168:900,800@192"}) {
    const Shape groups = arranged("14", shape);
    for (const Estimate& estimate : find_step("14").selector({groups, Recipe::kBlock, 132}, {})) {
      EXPECT_EQ(groups.alignment % estimate.config.block_m, 0) << shape;
    }
  }
}

}  // namespace
}  // namespace stepgemm
