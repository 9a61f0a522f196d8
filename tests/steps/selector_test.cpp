// What the selectors offer for random shapes, and whether a sample of it works.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "bench/check/verify.h"
#include "cli/outcome.h"
#include "common/files/shapes.h"
#include "common/numerics/digest.h"
#include "common/numerics/layout_rules.h"
#include "common/numerics/parallel.h"
#include "common/runtime/emulator_device.h"
#include "steps/09_jit/launch.h"
#include "tests/steps/hard_cases.h"

namespace stepgemm {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

constexpr int kMostSms = 132;
constexpr int64_t kLargestExtent = (int64_t{1} << 31) - 1025;

// The constants among which a selector chooses. It derives the others from them.
constexpr std::array kChosen = {"kBlockM", "kBlockN", "kClusterBlocks", "kSplit"};

struct Selection {
  Shape shape;
  int sms = 0;

  [[nodiscard]] Gemm of(const Step& step) const { return {shape, step.recipe, sms}; }
  [[nodiscard]] std::string text() const {
    return fmt::format("{} on {} SMs", to_string(shape), sms);
  }
};

// Every power of two is about as likely as any other, so tiny extents are as common as huge ones.
std::vector<Selection> random_requests(int64_t least = 1, int64_t most = kLargestExtent) {
  constexpr int kRequests = 500;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same in every run
  const auto between = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  };
  const auto extent = [&](int64_t multiple) {
    const int64_t doublings = between(0, std::bit_width<uint64_t>(most / least));
    const int64_t value = between(least, std::min(least << doublings, most));
    return std::max(value / multiple * multiple, multiple);
  };
  std::vector<Selection> requests;
  for (int index = 0; index < kRequests; ++index) {
    requests.push_back(
        {{extent(1), extent(kMultipleOfN), extent(kMultipleOfK)}, 1 + index % kMostSms});
    validate_shape(requests.back().shape);
  }
  return requests;
}

std::vector<const Step*> steps_with_selector() {
  std::vector<const Step*> steps;
  std::ranges::copy_if(all_steps(), std::back_inserter(steps),
                       [](const Step* step) { return step->selector != nullptr; });
  return steps;
}

using Values = std::set<Constants::value_type>;

Values chosen_values(const Constants& constants) {
  Values values;
  for (const char* name : kChosen) {
    if (constants.contains(name)) values.emplace(name, constants.at(name));
  }
  return values;
}

// A few of the offered configurations, which between them have every chosen value.
std::vector<Constants> sample_offers(const Step& step) {
  std::set<Constants> offers;
  for (const Selection& request : random_requests()) {
    for (const Estimate& offer : step.selector(request.of(step), {}))
      offers.insert(offer.config.constants());
  }
  std::map<Constants::value_type, int> uses;
  const auto unused = [&](const Constants& offer) {
    return std::ranges::count_if(chosen_values(offer),
                                 [&](const auto& value) { return uses[value] == 0; });
  };
  // In a tie the least used values win, so that the widths spread over heights and clusters.
  const auto wear = [&](const Constants& offer) {
    int total = 0;
    for (const auto& value : offer) total += uses[value];
    return std::pair(-unused(offer), total);
  };
  std::vector<Constants> sample;
  while (true) {
    const Constants& next = *std::ranges::min_element(offers, {}, wear);
    if (unused(next) == 0) return sample;
    sample.push_back(next);
    for (const auto& value : next) ++uses[value];
  }
}

// Ragged on every side, with an odd number of tiles each way, and more than one lap of the ring.
Shape ragged_shape(Constants constants) {
  constexpr int64_t kDecodeWidth = 64;
  constants.insert({{"kBlockN", kDecodeWidth}, {"kSplit", 1}});
  return {.m = 2 * constants["kBlockM"] + 3,
          .n = 2 * constants["kBlockN"] + kMultipleOfN,
          .k = constants["kStages"] * constants["kSplit"] * kScaleBlock + kMultipleOfK};
}

// The emulator refuses a launch that asks for more shared memory than an SM has.
Outcome emulate(const Step& step, const Constants& constants, const Shape& shape,
                uint64_t schedule = 0) {
  constexpr int kFewSms = 4;  // so that a persistent block has several tiles
  const auto device = open_emulator({.sm_count = kFewSms, .schedule = schedule});
  Contender contender = {&step, step.source()};
  contender.source.constants = constants;
  const Operands operands = scaled_data(shape, step.recipe);
  DeviceGemm buffers(*device, operands);
  Outcome outcome = {shape};
  try {
    outcome.check = verify(*device, contender, operands, buffers);
    outcome.digest = digest<uint16_t>(buffers.download_output());
  } catch (const std::exception& error) {
    outcome.fault = error.what();
  }
  return outcome;
}

std::string report(const Constants& constants, const Outcome& outcome) {
  return fmt::format("{} on {}\n{}", constants, to_string(outcome.shape), outcome.failure());
}

using Selectors = testing::TestWithParam<const Step*>;

TEST_P(Selectors, OfferSomethingForEveryShape) {
  for (const Selection& request : random_requests()) {
    SCOPED_TRACE(request.text());
    const std::vector<Estimate> offers = GetParam()->selector(request.of(*GetParam()), {});
    ASSERT_FALSE(offers.empty());
    for (const auto& [config, time] : offers) {
      ASSERT_TRUE(std::isfinite(time) && time > 0) << time;
      for (const auto& [name, value] : config.constants()) ASSERT_GT(value, 0) << name;
    }
  }
}

TEST_P(Selectors, KeepEachPinOfTheirOwnOffers) {
  const Selector selector = GetParam()->selector;
  const std::vector<Constants> sample = sample_offers(*GetParam());
  size_t turn = 0;
  for (const Selection& request : random_requests()) {
    for (const auto& [name, value] : sample[turn++ % sample.size()]) {
      KernelSource source = {.file = {}, .constants = {{name, value}}};
      const Gemm gemm = request.of(*GetParam());
      specialize(source, gemm, select_config(selector, gemm, source));
      ASSERT_EQ(source.constants.at(name), value) << name << ", " << request.text();
    }
  }
}

TEST_P(Selectors, PlanAroundAnyPinOrSayWhyNot) {
  const Selector selector = GetParam()->selector;
  const Values chosen = chosen_values(sample_offers(*GetParam()).front());
  const std::array<int64_t, 12> values = {-64, 0, 1, 2, 3, 24, 64, 192, 256, 1024, 1025, 1LL << 32};
  size_t turn = 0;
  for (const Selection& request : random_requests()) {
    const int64_t value = values[turn++ % values.size()];
    for (const auto& [name, offered] : chosen) {
      SCOPED_TRACE(fmt::format("{}={}, {}", name, value, request.text()));
      try {
        const Gemm gemm = request.of(*GetParam());
        const Config config = select_config(selector, gemm, {"", {{name, value}}});
        ASSERT_EQ(config.constants().at(name), value);
        const double time = fastest(selector(gemm, config)).microseconds;
        ASSERT_TRUE(std::isfinite(time) && time > 0) << time;
      } catch (const InputError& error) {
        ASSERT_THAT(error.what(), AnyOf(HasSubstr(name), HasSubstr("with these constants fits")));
      }
    }
  }
}

TEST_P(Selectors, OfferKernelsThatFitAndAreCorrect) {
  const std::vector<Constants> sample = sample_offers(*GetParam());
  ASSERT_GT(sample.size(), 1);
  parallel_for(std::ssize(sample), [&](int64_t index) {
    const Outcome outcome = emulate(*GetParam(), sample[index], ragged_shape(sample[index]));
    EXPECT_TRUE(outcome.passed()) << report(sample[index], outcome);
  });
}

INSTANTIATE_TEST_SUITE_P(cpu, Selectors, testing::ValuesIn(steps_with_selector()),
                         [](const auto& step) { return step.param->folder_name(); });

TEST(Decode, GivesTheSameBitsUnderAnyScheduleAndWithConstantWeights) {
  const Step& step = find_step("decode");
  const std::vector<Constants> sample = sample_offers(step);
  parallel_for(std::ssize(sample), [&](int64_t index) {
    Constants constants = sample[index];
    const Shape shape = ragged_shape(constants);
    const Outcome first = emulate(step, constants, shape);
    constants["kConstantWeights"] = index % 2;
    for (const uint64_t schedule : {1, 2, 3}) {
      const Outcome outcome = emulate(step, constants, shape, schedule);
      EXPECT_TRUE(outcome.passed()) << report(constants, outcome);
      EXPECT_EQ(outcome.digest, first.digest) << report(constants, outcome);
    }
  });
}

TEST(Decode, MaySplitAShortKSoThatSomeBlocksHaveNone) {
  const Constants constants = {{"kSplit", 8}, {"kConstantWeights", 1}};
  const Outcome outcome = emulate(find_step("decode"), constants, {.m = 3, .n = 72, .k = 272});
  EXPECT_TRUE(outcome.passed()) << report(constants, outcome);
}

// Twenty clusters of six do not fit one to an SM, although there are only 120 blocks.
TEST(Decode, DoesNotCountOnTheLastSmsOfEachGroup) {
  for (const int64_t m : {11, 75}) {
    const Gemm gemm = {{m, 1280, 8192}, Recipe::kBlock, kMostSms};
    EXPECT_NE(fastest(find_step("decode").selector(gemm, {})).config.split, 6) << m;
  }
}

// With a short K and an N of 100,000 or more, the cost models expect persistent blocks to win.
TEST(SelectStep, TakesTheDecodeStepForOneRow) {
  constexpr int64_t kWidest = 65536;
  for (Selection request : random_requests(1, kWidest)) {
    request.shape.m = 1;
    EXPECT_EQ(select_step(request.shape, request.sms).name, "decode") << request.text();
  }
}

// With a K in the millions, splitting it costs next to nothing, and may even out the last wave.
TEST(SelectStep, TakesTheOverlapStepForLargeShapes) {
  constexpr int64_t kLarge = 2048;
  constexpr int64_t kEndlessK = 500'000;
  for (const Selection& request : random_requests(kLarge)) {
    const std::string_view name = select_step(request.shape, request.sms).name;
    EXPECT_TRUE(name == "overlap" || (name == "stream_k" && request.shape.k > kEndlessK))
        << name << " for " << request.text();
  }
}

}  // namespace
}  // namespace stepgemm
