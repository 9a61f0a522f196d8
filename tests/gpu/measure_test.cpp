// Whole trials on a card: what passes and what gets a time, never how long it is.
#include "bench/measure.h"

#include <algorithm>

#include "common/runtime/gpu_device.h"
#include "common/text.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

class Measuring : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  }

  std::vector<Measurement> run(const Trial& trial) {
    trials_ = {trial};
    apply_benchmark_flags({}, trials_);
    std::vector<Measurement> rows;
    measure(*open_gpu(), trials_, 0, [&](const std::vector<Measurement>& found) { rows = found; });
    return rows;
  }

  static Entry entry(std::string_view text) { return step_entry(parse_contender(text)); }

  // Step 01, with its kernel's text changed.
  Entry variant(const std::string& name, std::string_view from, std::string_view to) {
    Entry changed = entry("01");
    const std::string text = try_read_file(changed.contender->source.file).value_or("");
    changed.contender->use_kernel(write(name + ".cu", replace_all(text, from, to)));
    changed.name = name;
    return changed;
  }

 private:
  std::vector<Trial> trials_;
};

// Groups whose rows are no multiple of 4, or none.
TEST_F(Measuring, GroupedStepsAndTheirBaselineAreCorrect) {
  const Entry baseline = {std::string(kCublasltBlock.name), std::nullopt, kCublasltBlock};
  const std::vector<Measurement> rows =
      run({"g", {257, 2112, 640, {130, 0, 1, 257}}, {entry("14"), entry("15"), baseline}});
  ASSERT_EQ(rows.size(), 3);
  for (const Measurement& row : rows) {
    EXPECT_EQ(row.failure, "") << row.entry->name;
    EXPECT_TRUE(row.gigabytes_per_second()) << row.entry->name;
  }
}

// The second shape makes cuBLASLt's block scales need padding, in M and in the K blocks.
TEST_F(Measuring, EveryBaselineIsCorrect) {
  std::vector<Entry> entries;
  for (const Baseline& baseline : kBaselines) {
    entries.push_back({std::string(baseline.name), std::nullopt, baseline});
  }
  for (const Shape& shape : {Shape{256, 512, 1024}, Shape{1, 2112, 640}}) {
    const std::vector<Measurement> rows = run({"g", shape, entries});
    EXPECT_EQ(rows.size(), kBaselines.size());
    for (const Measurement& row : rows) {
      EXPECT_EQ(row.failure, "") << row.entry->name;
      EXPECT_TRUE(row.microseconds) << row.entry->name;
    }
  }
}

TEST_F(Measuring, GoesOnAfterAWrongKernelAndABrokenOne) {
  const std::vector<Measurement> rows =
      run({"g",
           {256, 256, 256},
           {entry("01"), variant("wrong", "blockIdx.x", "(blockIdx.x / 2)"),
            variant("broken", "blockIdx.x", "unknown"), entry("07")}});
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[0].failure, "");
  EXPECT_FALSE(rows[1].passed());
  EXPECT_TRUE(rows[1].microseconds);
  EXPECT_THAT(rows[2].failure, testing::HasSubstr("does not compile"));
  EXPECT_FALSE(rows[2].microseconds);
  EXPECT_EQ(rows[3].failure, "");
}

TEST_F(Measuring, ScreensEachKernelOnceAndTimesThePickInFull) {
  constexpr int kWidths = 7;
  Trial trial = {.group = "g", .shape = {256, 1024, 1024}, .entries = {}, .screened = true};
  for (int width = 0; width < kWidths; ++width) {
    trial.entries.push_back(entry("10:kBlockM=64,kBlockN=" + std::to_string(32 + 16 * width)));
  }
  trial.entries.push_back(trial.entries.front());
  trial.entries.back().name = "the pick again";
  const std::vector<Measurement> rows = run(trial);
  ASSERT_EQ(rows.size(), kWidths);
  for (const Measurement& row : rows) EXPECT_TRUE(row.screened_microseconds) << row.failure;
  EXPECT_TRUE(rows.front().microseconds);
  const auto is_finalist = [](const Measurement& row) { return row.microseconds.has_value(); };
  EXPECT_THAT(std::ranges::count_if(rows, is_finalist), testing::AnyOf(4, 5));
}

}  // namespace
}  // namespace stepgemm
