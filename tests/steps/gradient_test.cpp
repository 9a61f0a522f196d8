// What step 18 promises beyond the hard cases, and that the check holds it to it.
#include <gmock/gmock.h>

#include <random>

#include "bench/check/device_check.h"
#include "bench/check/verify.h"
#include "common/files/shapes.h"
#include "common/numerics/formats.h"
#include "common/numerics/layout_rules.h"
#include "common/numerics/test_data.h"
#include "common/numerics/tolerance.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Accumulation kPromoted = Accumulation::kPromoted;
constexpr const char* kPaired = "18:kBlockM=128,kBlockN=128,kClusterBlocks=2";

Operands operands_of(std::string_view shape) {
  return test_operands(find_step(18).arrange(parse_shape(shape)), Recipe::kGradient,
                       DataKind::kScaled);
}

void launch(Device& device, const DeviceGemm& buffers, std::string_view name, int times) {
  const Contender contender = parse_contender(name);
  const Launch planned = buffers.launch_of(contender.plan(device, buffers.gemm().shape));
  for (int i = 0; i < times; ++i) device.launch(planned);
  device.synchronize();
}

TEST(Gradient, GroupsLieSideBySideOnWholeScaleBlocks) {
  const Shape shape = operands_of("5x8x256:130,0,7").shape;
  const Segment last = segments(shape).back();
  EXPECT_THAT((std::array{last.first_row, last.k, last.a, last.b, last.a_scales, last.b_scales}),
              ElementsAre(10, 7, 256, 256, 2 * 8, 2 * 8));
  EXPECT_EQ(stored_k(shape), 384);
  EXPECT_EQ(multiply_adds(shape), 5 * 8 * 137);
  EXPECT_EQ(least_bytes(shape, Recipe::kGradient), (5 + 8) * 137 + 2 * 5 * 8 * 8);
}

TEST(Gradient, BothChecksCountTheAdditions) {
  const auto device = open_emulator({.sm_count = 2});
  const Operands operands = operands_of("131x200x256:256,0,130");
  const DeviceGemm buffers(*device, operands);
  launch(*device, buffers, kPaired, 2);
  for (const int claimed : {1, 2, 3}) {
    const CheckResult on_cpu =
        check_on_cpu(operands, kPromoted, buffers.download_output(), claimed);
    const CheckResult on_device =
        check_on_device(*device, buffers.gemm(), Recipe::kGradient, kPromoted, claimed);
    EXPECT_EQ(on_cpu.passed(), claimed == 2) << describe_failure(on_cpu);
    EXPECT_EQ(on_device.wrong_elements, on_cpu.wrong_elements);
  }
}

TEST(Gradient, TheCheckSeesADThatWasOverwritten) {
  const auto device = open_emulator({.sm_count = 2});
  const Operands operands = operands_of("131x200x256:256");
  const DeviceGemm buffers(*device, operands);
  device->fill(buffers.gemm().d, 0, output_bytes(operands.shape, operands.recipe));
  launch(*device, buffers, kPaired, 1);
  // All but the elements that began as zero.
  constexpr int kElements = 131 * 200;
  EXPECT_EQ(check_output(*device, operands, buffers, kPromoted).wrong_elements,
            kElements - kElements / tolerance::kInitialPeriod);
}

// The first group's last tiles overhang it, and the rows past its end hold 0 x NaN.
TEST(Gradient, AnEmptyGroupKeepsItsBitsBesideANan) {
  const auto device = open_emulator({.sm_count = 2});
  Operands operands = operands_of("131x200x256:128,0");
  operands.b.front() = kE4m3Nan;
  const DeviceGemm buffers(*device, operands);
  const std::vector<uint16_t> before = buffers.download_output();
  launch(*device, buffers, kPaired, 1);
  const std::vector<uint16_t> after = buffers.download_output();
  EXPECT_TRUE(check_output(*device, operands, buffers, kPromoted).passed());
  const size_t half = before.size() / 2;
  EXPECT_TRUE(std::ranges::equal(std::span(before).last(half), std::span(after).last(half)));
}

// L2's adder would turn these into its own NaN, even if it added only -0 to them.
TEST(Gradient, AnEmptyGroupKeepsItsBits) {
  constexpr uint16_t kHalfOfANan = 0xFFC1;
  const auto device = open_emulator({.sm_count = 2});
  for (const char* shape : {"131x200x256:128,0", "3x200x256:128,0"}) {
    const DeviceGemm buffers(*device, operands_of(shape));
    const size_t halves = buffers.download_output().size() / 2;
    const std::vector<uint16_t> nans(halves, kHalfOfANan);
    device->upload(buffers.gemm().d + halves, nans.data(), halves * sizeof(uint16_t));
    launch(*device, buffers, kPaired, 1);
    const std::vector<uint16_t> after = buffers.download_output();
    EXPECT_TRUE(std::ranges::equal(std::span(after).last(halves), nans)) << shape;
  }
}

TEST(Gradient, RandomGroupsPassInAnyOrderOfWarps) {
  constexpr int kRounds = 6;
  for (const std::string name :
       {kPaired, "18:kBlockM=128,kBlockN=192,kClusterBlocks=1,kSendInterval=0",
        "18:kBlockM=64,kBlockN=128,kClusterBlocks=2,kStagingBoxes=1,kPrefetchD=1"}) {
    const Contender contender = parse_contender(name);
    for (int seed = 1; seed <= kRounds; ++seed) {
      std::mt19937 random(seed);
      Shape shape = {.m = 1 + static_cast<int64_t>(random() % 300), .n = 200, .k = 896};
      for (int group = 0; group <= seed % 4; ++group) {
        shape.groups.push_back(random() % 4 == 0 ? 0 : static_cast<int>(random() % (shape.k + 1)));
      }
      const auto device = open_emulator({.sm_count = 2 + seed % 3, .schedule = random()});
      const CheckResult check = verify(
          *device, contender,
          test_operands(contender.arrange(shape), Recipe::kGradient, DataKind::kScaled, seed));
      EXPECT_TRUE(check.passed()) << name << " " << to_string(shape) << "\n"
                                  << describe_failure(check);
    }
  }
}

// Launches close behind each other, in which every block goes from group to group.
TEST(Gradient, adds_up_on_gpu_over_200_launches) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  constexpr int kLaunches = 200;
  const auto gpu = open_gpu();
  const Operands operands = operands_of("2048x2048x256:256,128,128,256");
  const DeviceGemm buffers(*gpu, operands);
  launch(*gpu, buffers, "18", kLaunches);
  const CheckResult check = check_output(*gpu, operands, buffers, kPromoted, kLaunches);
  EXPECT_TRUE(check.passed()) << describe_failure(check);

  // One wrong launch in 200 could hide in that bound, but would change the bits.
  const DeviceGemm again(*gpu, operands);
  for (int i = 0; i < kLaunches; ++i) launch(*gpu, again, "18", 1);
  EXPECT_TRUE(buffers.download_output() == again.download_output());
}

TEST(LayoutRules, SayWhatWasExpectedAndWhatCame) {
  const auto device = open_emulator();
  Operands operands = test_operands({4, 256, 256}, Recipe::kBlock, DataKind::kScaled);
  EXPECT_THAT([&] { verify(*device, parse_contender("18"), operands); },
              ThrowsMessage<InputError>(HasSubstr("recipe 'gradient', but these are of 'block'")));
  operands.recipe = Recipe::kGradient;
  EXPECT_THAT([&] { verify(*device, parse_contender("18"), operands); },
              ThrowsMessage<InputError>(HasSubstr(
                  "B's scales must have 512 elements for this shape and recipe, but came with 4")));
  operands.a.pop_back();
  EXPECT_THAT([&] { require_operands(operands); },
              ThrowsMessage<InputError>(HasSubstr("A must have 1024 elements")));
  EXPECT_THAT(broken_shape_rule({1, 8, 24}).value_or(""), HasSubstr("of 16, but is 24"));
}

}  // namespace
}  // namespace stepgemm
