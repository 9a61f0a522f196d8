// What the tuner sweeps, and what it makes of made-up times.
#include "bench/sweep.h"

#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kSms = 132;

class Tuner : public testing::Test {
 protected:
  Tuner() {
    any_rows_.selector = [](const Gemm& /*gemm*/, const Config& /*pinned*/) {
      return std::vector<Estimate>{{{.stages = 2}}, {{.stages = 3}}, {{.stages = 2}}};
    };
    one_row_.selector = [](const Gemm& gemm, const Config& /*pinned*/) {
      return std::vector<Estimate>(gemm.shape.m == 1 ? 1 : 0, {{.stages = 4}});
    };
    trials_ = sweep_trials(std::array<const Step*, 2>{&any_rows_, &one_row_},
                           {{1, 8, 16}, {2, 8, 16}, {1, 8, 16}}, kSms);
  }

  // Entry 0 of the second trial is the pick, whose launch sets 4 stages.
  Measurement timed(int entry, double screened, std::optional<double> final) {
    const Constants settings = {
        {"kN", 8}, {"kBlockM", 64}, {"kStages", entry == 0 ? 4 : entry + 1}};
    return {.trial = &trials_[1],
            .entry = &trials_[1].entries[entry],
            .microseconds = final,
            .screened_microseconds = screened,
            .kernel = KernelFacts{.settings = settings, .constants = {}, .blocks = kSms}};
  }

  Measurement failed(int entry) {
    return {.trial = &trials_[1], .entry = &trials_[1].entries[entry], .failure = "wrong"};
  }

  Step any_rows_ = find_step("10");
  Step one_row_ = find_step("11");
  std::vector<Trial> trials_;
};

std::vector<std::string> names(const Trial& trial) {
  std::vector<std::string> all;
  for (const Entry& entry : trial.entries) all.push_back(entry.name);
  return all;
}

TEST_F(Tuner, SweepsThePickAndThenEachConfigurationOnce) {
  ASSERT_EQ(trials_.size(), 2);
  EXPECT_THAT(names(trials_[0]), ElementsAre("11", "10:kStages=2", "10:kStages=3", "11:kStages=4"));
  EXPECT_THAT(names(trials_[1]), ElementsAre("10", "10:kStages=2", "10:kStages=3"));
}

TEST_F(Tuner, RefusesWhatItCannotSweep) {
  EXPECT_THAT([] { steps_to_sweep({"naive"}); }, refuses("01_naive has no selector"));
  const std::array<const Step*, 1> steps = {&one_row_};
  const std::vector<Shape> shapes = {{2, 8, 16}};
  EXPECT_THAT([&] { sweep_trials(steps, shapes, kSms); }, refuses("no configuration for 2x8x16"));
}

TEST_F(Tuner, TakesTheBestFromTheFinalTimesAlone) {
  const Sweep sweep = {{timed(0, 9, 11), timed(1, 5, std::nullopt), timed(2, 12, 10)}};
  EXPECT_EQ(sweep.best(), &sweep.rows[2]);
  EXPECT_NEAR(sweep.gap().value_or(0), 0.1, 1e-12);
  EXPECT_THAT(sweep_table(sweep), ContainsRegex("9.00 +11.00 +132 +pick +10:kBlockM=64,kStages=4"));
}

TEST_F(Tuner, SumsUpTheGaps) {
  const std::string table = summary_table(
      {{{timed(0, 11, 11), timed(1, 10, 10)}}, {{timed(0, 10, 10), timed(1, 20, 20)}}});
  EXPECT_THAT(table, ContainsRegex("11.00 +10.00 +10.0% +10:kBlockM=64,kStages=4 +kStages=2\n"));
  EXPECT_THAT(table, ContainsRegex("10.00 +10.00 +0.0% +10:kBlockM=64,kStages=4 +the pick\n"));
  EXPECT_THAT(table, HasSubstr("Mean gap over 2 shapes: 5.0%. Largest: 10.0%"));
}

TEST_F(Tuner, GivesAFailedPickNoGap) {
  const std::string table = summary_table({{{failed(0), timed(1, 10, 10)}}, {{failed(0)}}});
  EXPECT_THAT(table, ContainsRegex("- +10.00 +FAILED"));
  EXPECT_THAT(table, HasSubstr("no mean gap"));
}

TEST_F(Tuner, RecordsEveryConfiguration) {
  EXPECT_EQ(sweep_json({{timed(0, 9, 11), failed(1), timed(2, 12.3456789, std::nullopt)}}),
            Json::parse(R"({
      "shape": "2x8x16", "pick": "10:kBlockM=64,kStages=4",
      "configurations": [["10:kBlockM=64,kStages=4", 132, 0, 9, 11],
                         ["10:kBlockM=64,kStages=3", 132, 0, 12.3457, null]],
      "failures": {"10:kStages=2": "wrong"}})"));
}

}  // namespace
}  // namespace stepgemm
